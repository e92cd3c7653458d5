/* SPDX-License-Identifier: BSD-3-Clause */
/* Physical parameters from unconstrained ones, on a device. */
#include "codelets/infer/prior.h"

CRUX_KERNEL void constrain(int64_t d, int64_t n, CRUX_MATRIX(const double, table), CRUX_MATRIX(const double, z),
                           CRUX_MATRIX(double, x)) {
    CRUX_GRID_FOR (e, d * n) {
        const int64_t i = e % d, j = e / d;
        INPUT p = &CRUX_AT(table, 0, i);
        CRUX_AT(x, i, j) = prior_x_of_y(p, prior_y(p, CRUX_AT(z, i, j)).value);
    }
}
