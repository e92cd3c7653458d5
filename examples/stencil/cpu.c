/* SPDX-License-Identifier: BSD-3-Clause */
/* The loops for a core. */
#include "formula.h"
#include "stencil.h"

#define START(which) &CRUX_VIEW_AT(real, task->operand[which], 0, 0)

CRUX_CPU_FUNCTION(stencil_cpu) {
    const struct stencil_tile t = stencil_tile_of(task);
    const real *u = START(STENCIL_U);
    real *y = START(STENCIL_Y);
    for (int64_t i = 0; i < t.rows; i++) {
#pragma omp simd
        for (int64_t j = 0; j < t.columns; j++) y[i * t.columns + j] = (real)t.scale * stencil_at(u, t.columns, i, j);
    }
}

CRUX_CPU_FUNCTION(stencil_backward_cpu) {
    const struct stencil_tile t = stencil_tile_of(task);
    const real *d_y = START(STENCIL_D_Y);
    real *d_u = START(STENCIL_D_U);
    for (int64_t i = 0; i < t.rows + 2; i++)
        for (int64_t j = 0; j < t.columns + 2; j++)
            *d_u++ = (real)t.scale * stencil_adjoint_at(d_y, t.rows, t.columns, i, j);
}
