/* SPDX-License-Identifier: BSD-3-Clause */
/* The stencil: a work item a point. `axes` has each axis's origin, step, nodes and whether it is cubic. */
#include "codelets/grid/locate/formula.h"

CRUX_KERNEL void locate(int64_t rows, int64_t count, CRUX_MATRIX(const double, axes), CRUX_MATRIX(const double, x),
                        CRUX_MATRIX(int32_t, first), CRUX_MATRIX(real, weights)) {
    CRUX_GRID_FOR (i, rows) {
        int32_t node = 0, stride = 1, at = 0;
        for (int a = 0; a < count; a++) {
            CRUX_GLOBAL const double *axis = &CRUX_AT(axes, 4 * a, 0);
            node += stride * grid_locate(CRUX_AT(x, i, a), axis[0], axis[1], (int32_t)axis[2], (int)axis[3],
                                         &CRUX_AT(weights, at, i));
            stride *= (int32_t)axis[2];
            at += 4 * (int32_t)axis[3];
        }
        CRUX_AT(first, i, 0) = node;
    }
}
