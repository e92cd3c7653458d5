/* SPDX-License-Identifier: BSD-3-Clause */
/* FITS images. Reading goes through CFITSIO, and is CRUX_ERR_UNAVAILABLE without it. Writing needs no library.
 *
 * Shapes are in C order, as NumPy gives them: the last is NAXIS1. */
#ifndef CRUX_FORMATS_FITS_H
#define CRUX_FORMATS_FITS_H

#include "base/text.h"
#include "formats/dtype.h"
#include "formats/output.h"
#include "formats/wcs.h"

typedef struct crux_fits crux_fits;

/** Opens an image of the plain file `path`, which is never taken for one of CFITSIO's extended names. `extension` is
 *  "SCI", "SCI,2" or a number from 0; NULL means the first that holds an image. */
crux_status crux_fits_open(crux_fits **fits, const char *path, const char *extension);
void crux_fits_close(crux_fits **fits);
/** Returns the number of dimensions. */
int crux_fits_shape(const crux_fits *fits, int64_t shape[CRUX_FILE_MAX_DIMS]);
void crux_fits_wcs(crux_fits *fits, crux_wcs *wcs);
/** Reads `length[d]` elements from `first[d]` along each dimension, and no more of the file than holds them. BSCALE and
 *  BZERO are applied, and BLANK becomes NaN. */
crux_status crux_fits_read(crux_fits *fits, const int64_t *first, const int64_t *length, double *values);

/** A float64 image or cube to write. */
typedef struct crux_fits_image {
    const char *name; /**< Of the extension; NULL for the primary image. */
    int dims;
    int64_t shape[3];
    const crux_wcs *wcs; /**< Of the last two dimensions, or NULL. */
    const double *values;
} crux_fits_image;

/** Writes a file atomically. Only the first image may lack a name; if it has one, the primary header holds no data. */
crux_status crux_fits_write(const char *path, int count, const crux_fits_image *images);

/** The parts of such a file, for a cube that memory need not hold: the header, then the values as big-endian doubles,
 *  then so many zeros. */
void crux_fits_header(crux_text *h, const crux_fits_image *image);
size_t crux_fits_padding(const crux_fits_image *image);
#define CRUX_FITS_BLOCK 2880 /**< Each is padded to a multiple of this many bytes. */

#endif
