/* SPDX-License-Identifier: BSD-3-Clause */
/* NumPy's .npy files: versions 1 to 3, any real, integer or bool dtype, either byte order, C or Fortran order. */
#ifndef CRUX_FORMATS_NPY_H
#define CRUX_FORMATS_NPY_H

#include "formats/dtype.h"

typedef struct crux_npy {
    int dims; /**< 0 for a scalar. */
    int64_t shape[CRUX_FILE_MAX_DIMS];
    bool fortran_order; /**< The first index varies fastest in the file. */
    crux_stored data;   /**< The dtype, byte order, offset and number of elements. */
} crux_npy;

/** Reads the header, and checks that the file is long enough for it. */
crux_status crux_npy_open(crux_npy **npy, const char *path);
void crux_npy_close(crux_npy **npy);
/** Reads `count` elements from the `first`, counted in the file's own order, into `values` of `type`. Thread-safe. */
crux_status crux_npy_read_run(const crux_npy *npy, int64_t first, int64_t count, crux_type type, void *values);
/** Reads all `npy->data.count` elements into `values` of `type`, in C order. */
crux_status crux_npy_read(const crux_npy *npy, crux_type type, void *values);

#define CRUX_NPY_HEADER_SIZE 1024
/** Formats the header of a C-order array of `type` in this machine's byte order, and returns its length, a multiple of
 *  64, at which the data start. `dims` is at most CRUX_FILE_MAX_DIMS. */
size_t crux_npy_format_header(char header[CRUX_NPY_HEADER_SIZE], crux_type type, int dims, const int64_t *shape);
/** The same for any dtype that NumPy has. */
size_t crux_npy_format_dtype_header(char header[CRUX_NPY_HEADER_SIZE], crux_dtype dtype, int dims,
                                    const int64_t *shape);
/** Writes a whole C-order array, atomically. */
crux_status crux_npy_write(const char *path, crux_type type, int dims, const int64_t *shape, const void *values);

#endif
