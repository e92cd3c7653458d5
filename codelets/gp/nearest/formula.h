/* SPDX-License-Identifier: BSD-3-Clause */
/* Distances from a query to points and to their boxes. The farthest corner of any box that holds enough points bounds
 * the distance to the last neighbour, and boxes beyond that bound are passed over. */
#ifndef CRUX_CODELETS_GP_NEAREST_FORMULA_H
#define CRUX_CODELETS_GP_NEAREST_FORMULA_H

#include <crux/device/dialect.h>

enum { NEAREST_BOX = 512 };

/* An integer that rises with a squared distance: its bits as a float. What is too large, or no number, comes last. */
CRUX_INLINE int32_t nearest_key(real square) {
    union {
        float value;
        int32_t bits;
    } key;
    key.value = square < (real)3e38F ? (float)square : 3e38F;
    return key.bits;
}

/* One coordinate's term of the squared distance to the nearest point of a box, and to the farthest. Each leaves room
 * for a point's own distance to be rounded otherwise. */
CRUX_INLINE real nearest_gap(real x, real low, real high) {
    const real larger = low - x > x - high ? low - x : x - high, gap = larger > 0 ? larger : 0;
    return CRUX_R(0.999) * gap * gap;
}

CRUX_INLINE real nearest_reach(real x, real low, real high) {
    const real to_low = (x - low) * (x - low), to_high = (high - x) * (high - x);
    return CRUX_R(1.001) * (to_low > to_high ? to_low : to_high);
}

/* The boxes that hold at least `count` points come first, and are so many. */
CRUX_INLINE int64_t nearest_full_boxes(int64_t points, int64_t count) { return (points - count) / NEAREST_BOX + 1; }

#endif
