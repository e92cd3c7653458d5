/* SPDX-License-Identifier: BSD-3-Clause */
/* The diagonal's part of a gradient: a work group for each op, and the last for a constant in D. */
#include "codelets/gp/variance_gradient/formula.h"

CRUX_KERNEL void variance_gradient(int64_t rows, int64_t ops, int64_t slots, CRUX_MATRIX(const real, table),
                                   CRUX_MATRIX(const real, a), CRUX_MATRIX(const real, slopes),
                                   CRUX_MATRIX(double, sums)) {
    CRUX_SHARED double work[CRUX_GROUP_SIZE];
    real slope[CRUX_GP_MAX_OPS];
    const int64_t o = CRUX_GROUP_X;
    double mine = 0;
    CRUX_LOCAL_FOR (i, rows) {
        gp_variance_slopes(&CRUX_AT(table, 0, 0), (int)ops, &CRUX_AT(a, i, 0), a_ld, CRUX_AT(slopes, i, 0),
                           CRUX_AT(slopes, i, 1), slope);
        mine += o < ops ? slope[o] : CRUX_AT(slopes, i, 1);
    }
    const double total = crux_group_total(work, mine);
    if (CRUX_ITEM == 0) CRUX_AT(sums, o < ops ? 2 * o : slots - 1, 0) += total;
}
