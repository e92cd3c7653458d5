/* SPDX-License-Identifier: BSD-3-Clause */
/* Images from FITS and .npy files alike. */
#include "formats/image.h"

#include "base/path.h"
#include "base/size.h"
#include "formats/input.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

size_t crux_image_path_length(const char *name) {
    const size_t length = strlen(name);
    const char *bracket = strrchr(name, '[');
    if (!bracket || bracket == name || name[length - 1] != ']' || crux_path_exists(name)) return length;
    return (size_t)(bracket - name);
}

static crux_status find_format(const char *path, bool *is_npy) {
    char start[16] = "";
    int descriptor = -1;
    int64_t size = 0;
    CRUX_TRY(crux_open_file(path, &descriptor, &size));
    if (size > (int64_t)sizeof start) size = sizeof start;
    const crux_status status = crux_read_at(descriptor, path, 0, start, size);
    close(descriptor);
    CRUX_TRY(status);
    *is_npy = memcmp(start, "\x93NUMPY", 6) == 0;
    if (*is_npy || memcmp(start, "SIMPLE  =", 9) == 0 || memcmp(start, "\x1F\x8B", 2) == 0) return CRUX_OK;
    const char *kind = size == 0 ? "empty" : crux_file_kind(start, (size_t)size);
    return CRUX_FAIL(CRUX_ERR_INPUT, "%s is neither FITS nor .npy%s%s", path, kind ? ": it is " : "", kind ? kind : "");
}

static crux_status take_shape(crux_image *image, int dims, const int64_t *shape) {
    int spare = dims - 2, kept = 0;
    for (int d = 0; d < dims && kept <= 2; d++) {
        if (shape[d] == 1 && spare > 0)
            spare--;
        else if (kept++ < 2)
            image->axis[kept - 1] = d;
    }
    if (kept == 2) {
        image->rows = shape[image->axis[0]];
        image->columns = shape[image->axis[1]];
        return image->rows > 0 && image->columns > 0 ? CRUX_OK
                                                     : CRUX_FAIL(CRUX_ERR_INPUT, "%s has no pixels", image->name);
    }
    crux_text text = {0};
    for (int d = 0; d < dims; d++) crux_text_printf(&text, "%s%" PRId64, d ? ", " : "", shape[d]);
    crux_error_set("%s is not a 2-D image: its shape is [%s]%s", image->name, crux_text_string(&text),
                   dims > 2 ? "; save the one plane that you mean" : "");
    crux_text_free(&text);
    return CRUX_ERR_INPUT;
}

static crux_status open_file(crux_image *image, const char *path, const char *extension) {
    bool is_npy = false;
    CRUX_TRY(find_format(path, &is_npy));
    if (is_npy) {
        if (extension) return CRUX_FAIL(CRUX_ERR_INPUT, "%s is a .npy file, which has no [extension]", path);
        snprintf(image->wcs.lack, sizeof image->wcs.lack, "a .npy file has no header with coordinates");
        CRUX_TRY(crux_npy_open(&image->npy, path));
        return take_shape(image, image->npy->dims, image->npy->shape);
    }
    int64_t shape[CRUX_FILE_MAX_DIMS];
    CRUX_TRY(crux_fits_open(&image->fits, path, extension));
    const int dims = crux_fits_shape(image->fits, shape);
    CRUX_TRY(take_shape(image, dims, shape));
    if (image->axis[0] == dims - 2)
        crux_fits_wcs(image->fits, &image->wcs);
    else
        snprintf(image->wcs.lack, sizeof image->wcs.lack, "its pixels do not lie along its first two axes");
    return CRUX_OK;
}

crux_status crux_image_open(crux_image **image, const char *name) {
    const size_t size = strlen(name) + 1, path_length = crux_image_path_length(name);
    *image = crux_allocate(1, sizeof **image + 2 * size);
    if (!*image) return CRUX_ERR_MEMORY;
    (*image)->name = memcpy(*image + 1, name, size);
    char *path = memcpy((*image)->name + size, name, size), *extension = NULL;
    if (path[path_length]) {
        path[path_length] = path[size - 2] = '\0';
        extension = path + path_length + 1;
    }
    const crux_status status = open_file(*image, path, extension);
    if (status != CRUX_OK) crux_image_close(image);
    return status;
}

void crux_image_close(crux_image **image) {
    if (!*image) return;
    crux_fits_close(&(*image)->fits);
    crux_npy_close(&(*image)->npy);
    free(*image);
    *image = NULL;
}

static crux_status read_by_columns(crux_image *image, int64_t row, int64_t column, int64_t rows, int64_t columns,
                                   double *values) {
    double *run = crux_allocate(rows, sizeof *run);
    crux_status status = run ? CRUX_OK : CRUX_ERR_MEMORY;
    for (int64_t i = 0; i < columns && status == CRUX_OK; i++) {
        status = crux_npy_read_run(image->npy, (column + i) * image->rows + row, rows, CRUX_FLOAT64, run);
        for (int64_t j = 0; j < rows; j++) values[j * columns + i] = run[j];
    }
    free(run);
    return status;
}

crux_status crux_image_read(crux_image *image, int64_t row, int64_t column, int64_t rows, int64_t columns,
                            double *values) {
    if (image->fits) {
        int64_t first[CRUX_FILE_MAX_DIMS] = {0}, length[CRUX_FILE_MAX_DIMS];
        crux_fits_shape(image->fits, length);
        first[image->axis[0]] = row, length[image->axis[0]] = rows;
        first[image->axis[1]] = column, length[image->axis[1]] = columns;
        return crux_fits_read(image->fits, first, length, values);
    }
    if (image->npy->fortran_order) return read_by_columns(image, row, column, rows, columns, values);
    for (int64_t j = 0; j < rows; j++)
        CRUX_TRY(crux_npy_read_run(image->npy, (row + j) * image->columns + column, columns, CRUX_FLOAT64,
                                   values + j * columns));
    return CRUX_OK;
}
