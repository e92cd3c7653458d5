/* SPDX-License-Identifier: BSD-3-Clause */
/* The element types that array files hold, and their conversion to the types that Crux computes in. */
#ifndef CRUX_FORMATS_DTYPE_H
#define CRUX_FORMATS_DTYPE_H

#include <crux/context.h>

typedef enum crux_dtype {
    CRUX_DTYPE_BOOL,
    CRUX_DTYPE_INT8,
    CRUX_DTYPE_UINT8,
    CRUX_DTYPE_INT16,
    CRUX_DTYPE_UINT16,
    CRUX_DTYPE_INT32,
    CRUX_DTYPE_UINT32,
    CRUX_DTYPE_INT64,
    CRUX_DTYPE_UINT64,
    CRUX_DTYPE_FLOAT16,
    CRUX_DTYPE_BFLOAT16,
    CRUX_DTYPE_FLOAT32,
    CRUX_DTYPE_FLOAT64,
    CRUX_DTYPE_LONG_DOUBLE, /**< In the format of the machine that reads, as NumPy takes it. */
    CRUX_DTYPE_COUNT
} crux_dtype;

/** The most dimensions of an array in a file. */
#define CRUX_FILE_MAX_DIMS 32

/** NumPy's name, such as "float32". */
const char *crux_dtype_name(crux_dtype dtype);
int crux_dtype_size(crux_dtype dtype);
crux_dtype crux_dtype_of(crux_type type);

#define CRUX_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)
void crux_swap_bytes(void *elements, int64_t count, int size);

/** An array of packed elements in an open file. */
typedef struct crux_stored {
    int descriptor;
    const char *path;
    int64_t offset, count; /**< Of the first element in bytes; of the elements. */
    crux_dtype dtype;
    bool big_endian;
} crux_stored;

/** Reads `count` elements from the `first` into `values` of `type`. A value that an integer type cannot hold exactly
 *  is CRUX_ERR_INPUT. Several threads may read one file at once. */
crux_status crux_stored_read(const crux_stored *stored, int64_t first, int64_t count, crux_type type, void *values);

#endif
