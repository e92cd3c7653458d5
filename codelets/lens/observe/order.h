/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef CRUX_CODELETS_LENS_OBSERVE_ORDER_H
#define CRUX_CODELETS_LENS_OBSERVE_ORDER_H

#include "codelets/lens/plan.h"

/* The place on the fine grid, counted along its rows, of sample k of the whole frame's cover. */
CRUX_INLINE int64_t fine_index(CRUX_GLOBAL const struct lens_plan *plan, int k) {
    const int s = plan->supersample, place = k / plan->all.pixels, pixel = k % plan->all.pixels;
    return ((int64_t)(pixel / plan->nx) * s + place / s) * plan->nx * s + (int64_t)(pixel % plan->nx) * s + place % s;
}

#endif
