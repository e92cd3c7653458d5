/* SPDX-License-Identifier: BSD-3-Clause */
/* Copying a box: bit for bit, which serves integers too, or from the other precision. */
#include "codelets/vector/strides.h"

#include <crux/device/maths.h>

#define COPY_KERNEL(name, source, target)                                                                              \
    CRUX_KERNEL void name(int64_t rows, int64_t columns, int64_t dimensions, CRUX_MATRIX(const int64_t, table),        \
                          CRUX_MATRIX(const source, from), CRUX_MATRIX(target, to)) {                                  \
        CRUX_GRID_FOR (e, rows * columns) {                                                                            \
            const int64_t from_column = strides_offset(&CRUX_AT(table, 0, 0), dimensions, STRIDES_FROM, e / rows);     \
            const int64_t to_column = strides_offset(&CRUX_AT(table, 0, 0), dimensions, STRIDES_TO, e / rows);         \
            CRUX_AT(to, e % rows, to_column) = (target)CRUX_AT(from, e % rows, from_column);                           \
        }                                                                                                              \
    }

COPY_KERNEL(copy_bits, crux_word, crux_word)
#if CRUX_REAL_BITS == 64
COPY_KERNEL(copy_values, float, double)
#elif defined(CRUX_HAS_DOUBLE)
COPY_KERNEL(copy_values, double, float)
#endif
