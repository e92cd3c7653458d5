/* SPDX-License-Identifier: BSD-3-Clause */
/* A two-dimensional image in a FITS or .npy file, told apart by content, of which any rectangle can be read. */
#ifndef CRUX_FORMATS_IMAGE_H
#define CRUX_FORMATS_IMAGE_H

#include "formats/fits.h"
#include "formats/npy.h"

typedef struct crux_image {
    int64_t rows, columns;
    crux_wcs wcs;
    char *name; /**< As it was given. */

    crux_fits *fits; /* The rest is private. */
    crux_npy *npy;
    int axis[2]; /* Of the rows and columns among the file's dimensions. */
} crux_image;

/** `name` is a path, perhaps followed by a FITS extension in brackets. A file whose own name ends in brackets wins.
 *  Dimensions of length 1 beyond two are dropped. */
crux_status crux_image_open(crux_image **image, const char *name);
void crux_image_close(crux_image **image);
/** Reads a rectangle that lies inside the image, with the column running fastest. */
crux_status crux_image_read(crux_image *image, int64_t row, int64_t column, int64_t rows, int64_t columns,
                            double *values);
/** How much of `name` is the file's path. */
size_t crux_image_path_length(const char *name);

#endif
