/* SPDX-License-Identifier: BSD-3-Clause */
#include "codelets/lens/kernels/prepare.h"
#include "codelets/lens/positions.h"

CRUX_KERNEL void light(LENS_TABLES, int64_t m, int64_t points, int64_t listed, int64_t lensed, int64_t roles,
                       int64_t only, CRUX_MATRIX(const real, constants), CRUX_MATRIX(const double, valid),
                       CRUX_MATRIX(const double, positions), CRUX_MATRIX(const double, alpha),
                       CRUX_MATRIX(double, brightness)) {
    CRUX_GLOBAL const struct lens_plan *plan = LENS_PLAN;
    CRUX_GRID_FOR (e, m * points) {
        const int64_t k = e % m, point = e / m;
        const struct position at =
            position_at(plan, &CRUX_AT(numbers, 0, 0), listed, &CRUX_AT(positions, 0, 0), positions_ld, k);
        const struct pair bend =
            lensed ? pair_of((real)CRUX_AT(alpha, k, point), (real)CRUX_AT(alpha, m + k, point)) : pair_of(0, 0);
        const int inside = CRUX_AT(valid, 0, point) != 0;
        real sum = inside ? 0 : lens_nan();
        for (int i = 0; inside && i < plan->parts; i++) {
            CRUX_GLOBAL const struct lens_part *part = lens_parts(plan) + i;
            LENS_CONSTANTS c = &CRUX_AT(constants, part->constants, point);
            if (lens_is_chosen(plan, i, roles, only))
                sum += brightness_at(part->form, c, ray_of(part, c, pair_of(at.x, at.y), bend));
        }
        CRUX_AT(brightness, k, point) = sum;
    }
}
