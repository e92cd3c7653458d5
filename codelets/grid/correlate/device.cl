/* SPDX-License-Identifier: BSD-3-Clause */
/* The sum of the spectra's products, and the lags from its transform. A work item writes one number. */
#include "codelets/grid/correlate/formula.h"

CRUX_KERNEL void add_products(int64_t numbers, int64_t columns, int64_t adds, CRUX_MATRIX(const real, a),
                              CRUX_MATRIX(const real, b), CRUX_MATRIX(real, total)) {
    CRUX_GRID_FOR (k, numbers) {
        real sum = adds ? CRUX_AT(total, 2 * k, 0) : 0;
        for (int64_t j = 0; j < columns; j++)
            sum += CRUX_AT(a, 2 * k, j) * CRUX_AT(b, 2 * k, j) + CRUX_AT(a, 2 * k + 1, j) * CRUX_AT(b, 2 * k + 1, j);
        CRUX_AT(total, 2 * k, 0) = sum;
        CRUX_AT(total, 2 * k + 1, 0) = 0;
    }
}

CRUX_KERNEL void fold(GRID_LENGTHS, int64_t lags, CRUX_MATRIX(const real, values), CRUX_MATRIX(real, slopes)) {
    CRUX_GRID_FOR (lag, lags)
        CRUX_AT(slopes, lag, 0) = grid_fold_lag(n0, n1, n2, m0, m1, m2, lag, &CRUX_AT(values, 0, 0));
}
