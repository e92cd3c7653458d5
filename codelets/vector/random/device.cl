/* SPDX-License-Identifier: BSD-3-Clause */
/* Filling a tile from Philox. */
#include "codelets/vector/random/formula.h"

#include "codelets/vector/strides.h"

CRUX_KERNEL void draw(int64_t rows, int64_t columns, int64_t normal, int64_t seed, int64_t stream, int64_t corner,
                      int64_t row_stride, int64_t dimensions, CRUX_MATRIX(const int64_t, table),
                      CRUX_MATRIX(stored, x)) {
    CRUX_GRID_FOR (e, rows * columns) {
        const int64_t i = e % rows, j = e / rows;
        const int64_t index =
            corner + i * row_stride + strides_offset(&CRUX_AT(table, 0, 0), dimensions, STRIDES_FROM, j);
        CRUX_AT(x, i, j) = normal ? random_normal(seed, stream, index) : random_uniform(seed, stream, index);
    }
}
