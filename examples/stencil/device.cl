/* SPDX-License-Identifier: BSD-3-Clause */
/* The kernels for a GPU, a work item for each cell that is written. */
#include "formula.h"

CRUX_KERNEL void stencil(int64_t rows, int64_t columns, real scale, CRUX_MATRIX(const real, u), CRUX_MATRIX(real, y)) {
    CRUX_GRID_FOR (e, rows * columns)
        CRUX_AT(y, e, 0) = scale * stencil_at(&CRUX_AT(u, 0, 0), columns, e / columns, e % columns);
}

CRUX_KERNEL void stencil_backward(int64_t rows, int64_t columns, real scale, CRUX_MATRIX(const real, d_y),
                                  CRUX_MATRIX(real, d_u)) {
    const int64_t wide = columns + 2;
    CRUX_GRID_FOR (e, (rows + 2) * wide)
        CRUX_AT(d_u, e, 0) = scale * stencil_adjoint_at(&CRUX_AT(d_y, 0, 0), rows, columns, e / wide, e % wide);
}
