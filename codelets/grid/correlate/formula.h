/* SPDX-License-Identifier: BSD-3-Clause */
/* From a circular correlation to the lags. */
#ifndef CRUX_CODELETS_GRID_CORRELATE_FORMULA_H
#define CRUX_CODELETS_GRID_CORRELATE_FORMULA_H

#include "codelets/grid/circulant.h"

/* The sum over the places of a lag, which are two along each axis where it is not 0. No nodes are n or more apart. */
CRUX_INLINE real grid_fold_lag(GRID_LENGTHS, int64_t lag, CRUX_GLOBAL const real *values) {
    const int64_t line = lag / (m0 / 2 + 1), l0 = lag % (m0 / 2 + 1), l1 = line % (m1 / 2 + 1),
                  l2 = line / (m1 / 2 + 1);
    real sum = 0;
    for (int signs = 0; l0 < n0 && l1 < n1 && l2 < n2 && signs < 8; signs++) {
        const int64_t i0 = signs & 1 ? m0 - l0 : l0, i1 = signs & 2 ? m1 - l1 : l1, i2 = signs & 4 ? m2 - l2 : l2;
        if (i0 < m0 && i1 < m1 && i2 < m2) sum += values[i0 + m0 * (i1 + m1 * i2)];
    }
    return sum / (real)(m0 * m1 * m2);
}

#endif
