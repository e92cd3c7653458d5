/* SPDX-License-Identifier: BSD-3-Clause */
#include "codelets/lens/kernels/prepare.h"
#include "codelets/lens/positions.h"

CRUX_KERNEL void deflect(LENS_TABLES, int64_t m, int64_t points, int64_t listed, CRUX_MATRIX(const real, constants),
                         CRUX_MATRIX(const double, valid), CRUX_MATRIX(const double, positions),
                         CRUX_MATRIX(double, alpha)) {
    CRUX_GRID_FOR (e, m * points) {
        const int64_t k = e % m, point = e / m;
        const struct position at =
            position_at(LENS_PLAN, &CRUX_AT(numbers, 0, 0), listed, &CRUX_AT(positions, 0, 0), positions_ld, k);
        const struct pair sum = CRUX_AT(valid, 0, point) != 0
                                    ? deflection_at(LENS_PLAN, &CRUX_AT(constants, 0, point), pair_of(at.x, at.y))
                                    : pair_of(lens_nan(), lens_nan());
        CRUX_AT(alpha, k, point) = sum.x;
        CRUX_AT(alpha, m + k, point) = sum.y;
    }
}
