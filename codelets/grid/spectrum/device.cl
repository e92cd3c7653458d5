/* SPDX-License-Identifier: BSD-3-Clause */
/* The circulant's first column, and the eigenvalues from its transform. A work item writes one element. */
#include "codelets/grid/spectrum/formula.h"

CRUX_KERNEL void embed(GRID_LENGTHS, CRUX_MATRIX(const real, kernel_values), CRUX_MATRIX(real, values)) {
    CRUX_GRID_FOR (e, m0 * m1 * m2) CRUX_AT(values, e, 0) = CRUX_AT(kernel_values, grid_lag_of(e, m0, m0, m1, m2), 0);
}

CRUX_KERNEL void extract(GRID_LENGTHS, int64_t lags, int64_t inverts, real shift, CRUX_MATRIX(const real, spectrum),
                         CRUX_MATRIX(real, eigenvalues), CRUX_MATRIX(real, inverse)) {
    CRUX_GRID_FOR (lag, lags) {
        const real eigenvalue = CRUX_AT(spectrum, grid_frequency_of(lag, m0, m1, m2), 0);
        CRUX_AT(eigenvalues, lag, 0) = eigenvalue;
        if (inverts) CRUX_AT(inverse, lag, 0) = grid_inverse_eigenvalue(eigenvalue, shift);
    }
}
