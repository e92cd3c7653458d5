/* SPDX-License-Identifier: BSD-3-Clause */
/* The stencil, a point at a time. */
#include "codelets/grid/locate/formula.h"

#include <crux/grid.h>

CRUX_CPU_FUNCTION(grid_locate_cpu) {
    const crux_grid *grid = task->args;
    const crux_view x = task->operand[0], first = task->operand[1], weights = task->operand[2];
    for (int64_t i = 0; i < x.rows; i++) {
        int64_t node = 0, stride = 1, at = 0;
        for (int a = 0; a < grid->axes; a++) {
            const crux_grid_axis *axis = &grid->axis[a];
            node += stride * grid_locate(CRUX_VIEW_AT(double, x, i, a), axis->origin, axis->step, (int32_t)axis->nodes,
                                         axis->cubic, axis->cubic ? &CRUX_VIEW_AT(real, weights, at, i) : NULL);
            stride *= axis->nodes;
            at += axis->cubic ? 4 : 0;
        }
        CRUX_VIEW_AT(int32_t, first, i, 0) = (int32_t)node;
    }
}
