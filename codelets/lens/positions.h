/* SPDX-License-Identifier: BSD-3-Clause */
/* Where the deflection and the light are asked for, on any device. */
#ifndef CRUX_CODELETS_LENS_POSITIONS_H
#define CRUX_CODELETS_LENS_POSITIONS_H

#include "codelets/lens/plan.h"

struct position {
    real x, y;
};

/* Row k of a list, or else the grid's sample k, counted along the rows of the fine grid. */
CRUX_INLINE struct position position_at(CRUX_GLOBAL const struct lens_plan *plan, CRUX_GLOBAL const double *numbers,
                                        int64_t listed, CRUX_GLOBAL const double *list, int64_t ld, int64_t k) {
    struct position position;
    if (listed) {
        position.x = (real)list[k];
        position.y = (real)list[ld + k];
    } else {
        const int s = plan->supersample, width = plan->nx * s;
        const double u = lens_grid_offset((int)k % width, plan->nx, s),
                     v = lens_grid_offset((int)k / width, plan->ny, s);
        position.x = (real)(numbers[NUMBER_TRANSFORM] * u + numbers[NUMBER_TRANSFORM + 1] * v);
        position.y = (real)(numbers[NUMBER_TRANSFORM + 2] * u + numbers[NUMBER_TRANSFORM + 3] * v);
    }
    return position;
}

CRUX_INLINE int lens_is_chosen(CRUX_GLOBAL const struct lens_plan *plan, int part, int64_t roles, int64_t only) {
    return (lens_parts(plan)[part].role & roles) && (only < 0 || only == part);
}

#endif
