/* SPDX-License-Identifier: BSD-3-Clause */
/* What comes before, between and after the transforms. A work item writes one element, and y chooses the column. */
#include "codelets/grid/circulant.h"

CRUX_KERNEL void pad(GRID_LENGTHS, int64_t columns, CRUX_MATRIX(const real, field), CRUX_MATRIX(real, values)) {
    const int64_t j = CRUX_GROUP_Y;
    CRUX_GRID_FOR (e, m0 * m1 * m2) {
        const int64_t node = grid_move(e, m0, m1, n0, n1, n2);
        CRUX_AT(values, e, j) = node >= 0 && grid_has_column(columns, j) ? CRUX_AT(field, node, j) : 0;
    }
}

CRUX_KERNEL void weigh(GRID_LENGTHS, real scale, CRUX_MATRIX(const real, eigenvalues), CRUX_MATRIX(real, spectrum)) {
    CRUX_GRID_FOR (e, 2 * (m0 / 2 + 1) * m1 * m2)
        CRUX_AT(spectrum, e, CRUX_GROUP_Y) *=
            scale * CRUX_AT(eigenvalues, grid_lag_of(e / 2, m0 / 2 + 1, m0, m1, m2), 0);
}

CRUX_KERNEL void crop(GRID_LENGTHS, int64_t columns, CRUX_MATRIX(const real, values), CRUX_MATRIX(real, field)) {
    const int64_t j = CRUX_GROUP_Y;
    CRUX_GRID_FOR (node, grid_has_column(columns, j) ? n0 * n1 * n2 : 0)
        CRUX_AT(field, node, j) = CRUX_AT(values, grid_move(node, n0, n1, m0, m1, m2), j);
}
