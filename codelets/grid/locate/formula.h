/* SPDX-License-Identifier: BSD-3-Clause */
/* One point along one axis, in double whatever the weights are stored in. */
#ifndef CRUX_CODELETS_GRID_LOCATE_FORMULA_H
#define CRUX_CODELETS_GRID_LOCATE_FORMULA_H

#include "codelets/grid/keys.h"

/* Returns the first node, and on a cubic axis writes four weights. */
CRUX_INLINE int32_t grid_locate(double x, double origin, double step, int32_t nodes, int cubic,
                                CRUX_GLOBAL real *weights) {
    double fraction = 0;
    const int32_t node = grid_first_node(grid_position(x, origin, step), nodes, cubic, &fraction);
    for (int tap = 0; cubic && tap < 4; tap++) weights[tap] = (real)grid_keys_weight(tap, fraction);
    return node;
}

#endif
