/* SPDX-License-Identifier: BSD-3-Clause */
/* The places of nodes and lags in the circulant, whose lengths are even or 1. */
#ifndef CRUX_CODELETS_GRID_CIRCULANT_H
#define CRUX_CODELETS_GRID_CIRCULANT_H

#include "codelets/grid/shape.h"

/* The place in a box of lengths (to0, to1, to2) of element e of one whose first two are (from0, from1), with the same
 * indices; -1 if it has none. No box has 2^32 elements, and devices divide such integers fastest. */
CRUX_INLINE int64_t grid_move(int64_t e, int64_t from0, int64_t from1, int64_t to0, int64_t to1, int64_t to2) {
    const uint32_t line = (uint32_t)e / (uint32_t)from0, i2 = line / (uint32_t)from1;
    const int64_t i0 = e - line * from0, i1 = line - i2 * from1;
    return i0 < to0 && i1 < to1 && i2 < to2 ? i0 + to0 * (i1 + to1 * i2) : -1;
}

CRUX_INLINE int64_t grid_fold(int64_t i, int64_t m) { return 2 * i <= m ? i : m - i; }

/* The lag of element e of the circulant's first column, if `length0` is m0; of its spectrum, if that is m0 / 2 + 1. */
CRUX_INLINE int64_t grid_lag_of(int64_t e, int64_t length0, int64_t m0, int64_t m1, int64_t m2) {
    const uint32_t line = (uint32_t)e / (uint32_t)length0, i2 = line / (uint32_t)m1;
    return grid_fold(e - line * length0, m0) +
           (m0 / 2 + 1) * (grid_fold(line - i2 * m1, m1) + (m1 / 2 + 1) * grid_fold(i2, m2));
}

#endif
