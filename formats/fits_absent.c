/* SPDX-License-Identifier: BSD-3-Clause */
/* In place of fits_read.c where CFITSIO is missing: no file opens. */
#include "formats/fits.h"

crux_status crux_fits_open(crux_fits **fits, const char *path, const char *extension) {
    (void)extension;
    *fits = NULL;
    return CRUX_FAIL(CRUX_ERR_UNAVAILABLE,
                     "cannot read %s: Crux was built without CFITSIO; install libcfitsio-dev and build again, or save "
                     "the image as .npy",
                     path);
}

void crux_fits_close(crux_fits **fits) { *fits = NULL; }

int crux_fits_shape(const crux_fits *fits, int64_t shape[CRUX_FILE_MAX_DIMS]) {
    (void)fits, (void)shape;
    return 0;
}

void crux_fits_wcs(crux_fits *fits, crux_wcs *wcs) {
    (void)fits;
    *wcs = (crux_wcs){0};
}

crux_status crux_fits_read(crux_fits *fits, const int64_t *first, const int64_t *length, double *values) {
    (void)fits, (void)first, (void)length, (void)values;
    return CRUX_FAIL(CRUX_ERR_UNAVAILABLE, "Crux was built without CFITSIO");
}
