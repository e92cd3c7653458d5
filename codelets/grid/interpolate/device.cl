/* SPDX-License-Identifier: BSD-3-Clause */
/* Interpolation: a work item a point, and y chooses the column. Neighbouring items write neighbouring rows. */
#include "codelets/grid/shape.h"

CRUX_KERNEL void interpolate(int64_t rows, int64_t nodes, int64_t columns, int64_t has_diagonal, GRID_STRIDES,
                             CRUX_MATRIX(const real, field), CRUX_MATRIX(const int32_t, first),
                             CRUX_MATRIX(const real, weights), CRUX_MATRIX(const real, d), CRUX_MATRIX(const real, x),
                             CRUX_MATRIX(real, y)) {
    const int64_t j = CRUX_GROUP_Y, last = nodes - 1 - (GRID_TAPS - 1) * (s0 + s1 + s2);
    CRUX_GRID_FOR (i, grid_has_column(columns, j) ? rows : 0) {
        const int64_t corner = (uint32_t)CRUX_AT(first, i, 0) <= last ? CRUX_AT(first, i, 0) : 0;
        real sum = 0;
        for (int tap = 0; tap < grid_tap_count(cubic); tap++)
            sum += grid_tap_weight(tap, cubic, &CRUX_AT(weights, 0, i), 1) *
                   CRUX_AT(field, corner + grid_tap_offset(tap, s0, s1, s2), j);
        CRUX_AT(y, i, j) = has_diagonal ? sum + CRUX_AT(d, i, 0) * CRUX_AT(x, i, j) : sum;
    }
}
