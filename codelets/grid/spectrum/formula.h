/* SPDX-License-Identifier: BSD-3-Clause */
/* An eigenvalue of the inverse. Cutting a kernel off at the circulant's middle can make one of its own negative. */
#ifndef CRUX_CODELETS_GRID_SPECTRUM_FORMULA_H
#define CRUX_CODELETS_GRID_SPECTRUM_FORMULA_H

#include "codelets/grid/circulant.h"

CRUX_INLINE real grid_inverse_eigenvalue(real eigenvalue, real shift) {
    return 1 / ((eigenvalue > 0 ? eigenvalue : 0) + shift);
}

/* Where the transform has the real part of a lag's frequency. */
CRUX_INLINE int64_t grid_frequency_of(int64_t lag, int64_t m0, int64_t m1, int64_t m2) {
    return 2 * grid_move(lag, m0 / 2 + 1, m1 / 2 + 1, m0 / 2 + 1, m1, m2);
}

#endif
