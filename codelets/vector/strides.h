/* SPDX-License-Identifier: BSD-3-Clause */
/* Where the columns of a box of several dimensions lie in something larger. */
#ifndef CRUX_CODELETS_VECTOR_STRIDES_H
#define CRUX_CODELETS_VECTOR_STRIDES_H

#include <crux/device/dialect.h>

/* A table has a column for each dimension of the box after the first, holding these. */
enum { STRIDES_LENGTH, STRIDES_FROM, STRIDES_TO, STRIDES_FIELDS };

/* The offset of the box's column number `column`, by the strides in one field. */
CRUX_INLINE int64_t strides_offset(CRUX_GLOBAL const int64_t *table, int64_t dimensions, int field, int64_t column) {
    int64_t offset = 0;
    for (int64_t d = 0; d < dimensions; d++, table += STRIDES_FIELDS) {
        offset += column % table[STRIDES_LENGTH] * table[field];
        column /= table[STRIDES_LENGTH];
    }
    return offset;
}

#endif
