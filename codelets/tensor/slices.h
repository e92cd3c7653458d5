/* SPDX-License-Identifier: BSD-3-Clause */
/* Slices of a product's factors in shared memory: a row for each step of the depth, from which items read quads. */
#ifndef CRUX_CODELETS_TENSOR_SLICES_H
#define CRUX_CODELETS_TENSOR_SLICES_H

#include "codelets/tensor/quads.h"

enum { SLICE = 16, WARP = 32, WARP_ACROSS = 8, WARP_DOWN = WARP / WARP_ACROSS };

#ifndef CRUX_ON_HOST
/* Every fourth row starts 8 floats later, so that quads along the depth are written to different banks. */
enum { SLICE_SKEW = 8 };
#define SLICE_QUADS(steps, row) (((steps) * (row) + (steps) / QUAD * SLICE_SKEW) / QUAD)

CRUX_INLINE CRUX_LOCAL float *slice_at(CRUX_LOCAL float4 *slice, int row, int step, int i) {
    return (CRUX_LOCAL float *)slice + step * row + step / QUAD * SLICE_SKEW + i;
}

/* An item's place in its warp. Four neighbours make a square: shared memory serves the quads that they have in common
 * at twice the rate. */
CRUX_INLINE int lane_across(void) { return (CRUX_ITEM & 1) | (CRUX_ITEM >> 1 & 6); }
CRUX_INLINE int lane_down(void) { return (CRUX_ITEM >> 1 & 1) | (CRUX_ITEM >> 3 & 2); }
#endif

#endif
