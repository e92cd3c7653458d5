/* SPDX-License-Identifier: BSD-3-Clause */
/* Cubic convolution along one axis (Keys 1981, with a = -1/2), which is exact for quadratics. */
#ifndef CRUX_CODELETS_GRID_KEYS_H
#define CRUX_CODELETS_GRID_KEYS_H

#include <crux/device/dialect.h>

/* A coordinate in steps from node 0. */
CRUX_INLINE double grid_position(double x, double origin, double step) { return step > 0 ? (x - origin) / step : 0; }

/* The first node of a position on an axis, which is held to where there are enough nodes. `fraction` is what it lies
 * beyond the second node of a cubic axis. */
CRUX_INLINE int32_t grid_first_node(double u, int32_t nodes, int cubic, double *fraction) {
    const double low = cubic ? 1 : 0, high = nodes - (cubic ? 2 : 1), held = u > low ? (u < high ? u : high) : low;
    const int32_t below = (int32_t)(cubic ? held : held + 0.5), node = cubic && below > nodes - 3 ? nodes - 3 : below;
    *fraction = held - node;
    return cubic ? node - 1 : node;
}

CRUX_INLINE double grid_keys_weight(int tap, double t) {
    switch (tap) {
    case 0:
        return ((2 - t) * t - 1) * t / 2;
    case 1:
        return ((3 * t - 5) * t * t + 2) / 2;
    case 2:
        return ((4 - 3 * t) * t + 1) * t / 2;
    default:
        return (t - 1) * t * t / 2;
    }
}

#endif
