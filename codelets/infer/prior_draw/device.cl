/* SPDX-License-Identifier: BSD-3-Clause */
/* Points drawn from their priors, on a device. */
#include "codelets/infer/prior_draw/formula.h"

CRUX_KERNEL void prior_draw(int64_t d, int64_t n, int64_t seed, int64_t stream, int64_t first,
                            CRUX_MATRIX(const double, table), CRUX_MATRIX(double, x)) {
    CRUX_GRID_FOR (e, d * n) {
        const int64_t i = e % d, j = e / d;
        CRUX_AT(x, i, j) = prior_quantile(&CRUX_AT(table, 0, i), crux_draw_uniform(seed, stream, first * d + e));
    }
}
