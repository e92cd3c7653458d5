/* SPDX-License-Identifier: BSD-3-Clause */
/* A lens model's images as FITS or .npy files. */
#include "apps/lens/blocks.h"

#include "base/path.h"
#include "base/size.h"
#include "formats/fits.h"
#include "formats/npy.h"

#include <stdlib.h>

static crux_fits_image describe(const crux_lens_model *lens, const char *name, const double *values) {
    return (crux_fits_image){name, 2, {lens->setup.ny, lens->setup.nx}, &lens->frame.wcs, values};
}

crux_status crux_lens_write_fits(crux_lens_model *lens, const double *point, const char *path) {
    const int64_t pixels = lens_pixels(lens);
    double *all = NULL;
    CRUX_TRY(lens_require_bound(lens));
    crux_status status = lens_allocate_together(lens, 4 * pixels, &all);
    if (status == CRUX_OK) {
        const crux_lens_parts parts = {all, all + pixels, all + 2 * pixels, all + 3 * pixels};
        const crux_fits_image images[] = {
            describe(lens, "MODEL", parts.model), describe(lens, "RESIDUAL", parts.residual),
            describe(lens, "LENS_LIGHT", parts.lens_light), describe(lens, "LENSED_SOURCE", parts.lensed_source)};
        status = crux_lens_render(lens, point, &parts);
        if (status == CRUX_OK && crux_group_rank(lens->group) == 0)
            status = crux_fits_write(path, CRUX_LEN(images), images);
        status = crux_agree(lens->group, status);
    }
    free(all);
    return status;
}

crux_status crux_lens_write_image(const crux_lens_model *lens, const double *image, const char *path) {
    const crux_fits_image whole = describe(lens, NULL, image);
    return crux_path_has_extension(path, ".npy") ? crux_npy_write(path, CRUX_FLOAT64, 2, whole.shape, image)
                                                 : crux_fits_write(path, 1, &whole);
}

struct crux_lens_cube {
    crux_output *output;
    crux_fits_image fits;
    crux_wcs wcs;
    bool is_npy;
    int64_t missing;
};

crux_status crux_lens_cube_create(crux_lens_cube **cube, const crux_lens_model *lens, int64_t count, const char *path) {
    crux_lens_cube *c = *cube = crux_allocate(1, sizeof **cube);
    if (!c) return CRUX_ERR_MEMORY;
    *c = (crux_lens_cube){.fits = {NULL, 3, {count, lens->setup.ny, lens->setup.nx}, &c->wcs},
                          .wcs = lens->frame.wcs,
                          .is_npy = crux_path_has_extension(path, ".npy"),
                          .missing = count};
    const crux_status status = crux_output_create(&c->output, path);
    char header[CRUX_NPY_HEADER_SIZE];
    if (status != CRUX_OK)
        crux_lens_cube_destroy(cube);
    else if (c->is_npy)
        crux_output_write(c->output, header, crux_npy_format_header(header, CRUX_FLOAT64, 3, c->fits.shape));
    else
        crux_fits_begin(c->output, &c->fits);
    return status;
}

crux_status crux_lens_cube_append(crux_lens_cube *cube, int64_t count, const double *images) {
    const int64_t values = count * cube->fits.shape[1] * cube->fits.shape[2];
    if (count < 1 || count > cube->missing)
        return CRUX_FAIL(CRUX_ERR_INPUT, "the cube has no room for %lld more images", (long long)count);
    if (cube->is_npy)
        crux_output_write(cube->output, images, (size_t)values * sizeof *images);
    else
        crux_fits_append(cube->output, images, values);
    cube->missing -= count;
    if (cube->missing > 0) return crux_output_status(cube->output);
    if (!cube->is_npy) crux_fits_end(cube->output, &cube->fits);
    return crux_output_commit(&cube->output);
}

void crux_lens_cube_destroy(crux_lens_cube **cube) {
    if (*cube) crux_output_destroy(&(*cube)->output);
    free(*cube);
    *cube = NULL;
}
