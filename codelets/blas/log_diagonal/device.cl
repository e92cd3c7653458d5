/* SPDX-License-Identifier: BSD-3-Clause */
/* The sum of the logarithms on a diagonal, by one work group. */
#include "codelets/blas/log_diagonal/formula.h"

CRUX_KERNEL void log_diagonal(int64_t n, stored least, CRUX_MATRIX(const stored, l), CRUX_MATRIX(double, sum)) {
    CRUX_SHARED double work[CRUX_GROUP_SIZE];
    double mine = 0;
    CRUX_LOCAL_FOR (i, n) mine += log_pivot(CRUX_AT(l, i, i), least);
    const double total = crux_group_total(work, mine);
    if (CRUX_ITEM == 0) CRUX_AT(sum, 0, 0) += total;
}
