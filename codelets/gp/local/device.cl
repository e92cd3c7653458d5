/* SPDX-License-Identifier: BSD-3-Clause */
/* What comes before and after a cluster's kernel matrices and their factorisation. */
#include <crux/device/dialect.h>

/* The listed rows. An index out of range is taken for 0. */
CRUX_KERNEL void gather(int64_t rows, int64_t columns, int64_t all_rows, CRUX_MATRIX(const int32_t, list),
                        CRUX_MATRIX(const real, from), CRUX_MATRIX(real, out)) {
    CRUX_GRID_FOR (e, rows * columns) {
        const int64_t i = e % rows, f = e / rows, listed = CRUX_AT(list, i, 0);
        CRUX_AT(out, i, f) = CRUX_AT(from, listed >= 0 && listed < all_rows ? listed : 0, f);
    }
}

/* A work group a result: a test row's column with itself, or with one of the sides that follow those columns. */
CRUX_KERNEL void add_products(int64_t rows, int64_t tests, CRUX_MATRIX(const real, solved),
                              CRUX_MATRIX(double, explained)) {
    CRUX_SHARED double work[CRUX_GROUP_SIZE];
    const int64_t other = CRUX_GROUP_Y == 0 ? CRUX_GROUP_X : tests + CRUX_GROUP_Y - 1;
    double mine = 0;
    CRUX_LOCAL_FOR (i, rows) mine += (double)CRUX_AT(solved, i, CRUX_GROUP_X) * CRUX_AT(solved, i, other);
    const double total = crux_group_total(work, mine);
    if (CRUX_ITEM == 0) CRUX_AT(explained, CRUX_GROUP_X, CRUX_GROUP_Y) += total;
}
