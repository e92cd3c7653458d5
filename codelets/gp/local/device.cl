/* SPDX-License-Identifier: BSD-3-Clause */
/* What comes before and after a cluster's kernel matrices and their factorisation. */
#include <crux/device/dialect.h>

/* The listed rows' features, and in one more column their noise. An index out of range is taken for 0. */
CRUX_KERNEL void gather(int64_t rows, int64_t columns, int64_t all_rows, int64_t has_noise,
                        CRUX_MATRIX(const int32_t, list), CRUX_MATRIX(const real, features),
                        CRUX_MATRIX(const real, noise), CRUX_MATRIX(real, out)) {
    CRUX_GRID_FOR (e, rows * (columns + 1)) {
        const int64_t i = e % rows, f = e / rows, listed = CRUX_AT(list, i, 0);
        const int64_t row = listed >= 0 && listed < all_rows ? listed : 0;
        CRUX_AT(out, i, f) = f < columns ? CRUX_AT(features, row, f) : has_noise ? CRUX_AT(noise, row, 0) : 0;
    }
}

/* A work group a column. */
CRUX_KERNEL void add_squares(int64_t rows, CRUX_MATRIX(const real, solved), CRUX_MATRIX(double, explained)) {
    CRUX_SHARED double work[CRUX_GROUP_SIZE];
    double mine = 0;
    CRUX_LOCAL_FOR (i, rows) {
        const double value = CRUX_AT(solved, i, CRUX_GROUP_X);
        mine += value * value;
    }
    const double total = crux_group_total(work, mine);
    if (CRUX_ITEM == 0) CRUX_AT(explained, CRUX_GROUP_X, 0) += total;
}
