/* SPDX-License-Identifier: BSD-3-Clause */
/* A grid as the kernels see it: always three axes, of which the spare ones have one node. */
#ifndef CRUX_CODELETS_GRID_SHAPE_H
#define CRUX_CODELETS_GRID_SHAPE_H

#include <crux/device/dialect.h>

enum { GRID_TAPS = 4 };

/* A point's nodes along its cubic axes, of which there are `cubic`, are these strides apart. */
#define GRID_STRIDES int64_t cubic, int64_t s0, int64_t s1, int64_t s2
/* The nodes along each axis, and the circulant's lengths. */
#define GRID_LENGTHS int64_t n0, int64_t n1, int64_t n2, int64_t m0, int64_t m1, int64_t m2

CRUX_INLINE int grid_has_column(int64_t columns, int64_t j) { return (int)((uint64_t)columns >> j & 1); }

/* A point's taps are numbered in base 4, a digit for each cubic axis. */
CRUX_INLINE int grid_tap_count(int64_t cubic) { return 1 << 2 * cubic; }

CRUX_INLINE int64_t grid_tap_offset(int tap, int64_t s0, int64_t s1, int64_t s2) {
    return (tap & 3) * s0 + (tap >> 2 & 3) * s1 + (tap >> 4) * s2;
}

/* The point's weights are `stride` apart. */
CRUX_INLINE real grid_tap_weight(int tap, int64_t cubic, CRUX_GLOBAL const real *weights, int64_t stride) {
    real weight = 1;
    for (int64_t a = 0; a < cubic; a++) weight *= weights[(GRID_TAPS * a + (tap >> 2 * a & 3)) * stride];
    return weight;
}

#endif
