/* SPDX-License-Identifier: BSD-3-Clause */
/* A step of the pivoted Cholesky factorisation, with nothing read back. `own` is the pivot's features and row of L as
 * reals, after one that tells whether it is taken. */
#include "codelets/gp/pivot/formula.h"

CRUX_KERNEL void unpack(int64_t count, CRUX_MATRIX(const double, enough), CRUX_MATRIX(const double, pivot),
                        CRUX_MATRIX(real, own)) {
    CRUX_GRID_FOR (k, count + 1)
        CRUX_AT(own, k, 0) =
            k > 0 ? (real)CRUX_AT(pivot, CRUX_GP_PIVOT_FEATURES + k - 1, 0)
                  : (real)gp_pivot_is_taken(&CRUX_AT(pivot, 0, 0), CRUX_AT(enough, 0, 0), CRUX_AT(enough, 1, 0));
}

/* A work item a row. */
CRUX_KERNEL void eliminate(int64_t rows, int64_t first_row, int64_t features, int64_t step, int64_t ops,
                           CRUX_MATRIX(const real, table), CRUX_MATRIX(const double, pivot),
                           CRUX_MATRIX(const real, own), CRUX_MATRIX(const real, a), CRUX_MATRIX(real, left),
                           CRUX_MATRIX(real, l)) {
    real q[CRUX_GP_MAX_OPS], value[CRUX_GP_MAX_OPS];
    const real root = crux_sqrt((real)CRUX_AT(pivot, CRUX_GP_PIVOT_VALUE, 0));
    CRUX_GRID_FOR (i, CRUX_AT(own, 0, 0) != 0 ? rows : 0) {
        const int itself = first_row + i == (int64_t)CRUX_AT(pivot, CRUX_GP_PIVOT_ROW, 0);
        real sum =
            gp_evaluate(&CRUX_AT(table, 0, 0), (int)ops, &CRUX_AT(a, i, 0), a_ld, &CRUX_AT(own, 1, 0), 1, 0, q, value);
#pragma unroll 8
        for (int64_t k = 0; k < step; k++) sum -= CRUX_AT(l, i, k) * CRUX_AT(own, 1 + features + k, 0);
        const real element = itself ? root : sum / root;
        CRUX_AT(l, i, step) = element;
        CRUX_AT(left, i, 0) = itself ? 0 : gp_pivot_leaves(CRUX_AT(left, i, 0), element);
    }
}

/* One work group finds the best row, by a tree, and copies it out. */
CRUX_KERNEL void offer(int64_t rows, int64_t first_row, int64_t features, int64_t step, int64_t length,
                       CRUX_MATRIX(const real, own), CRUX_MATRIX(const real, a), CRUX_MATRIX(const real, left),
                       CRUX_MATRIX(const real, l), CRUX_MATRIX(double, next)) {
    CRUX_SHARED double work[CRUX_GROUP_SIZE], row[CRUX_GROUP_SIZE];
    double trace = 0;
    real largest = -1;
    int64_t best = 0;
    CRUX_LOCAL_FOR (i, rows) {
        const real value = CRUX_AT(left, i, 0);
        trace += value;
        best = value > largest ? i : best;
        largest = value > largest ? value : largest;
    }
    trace = crux_group_total(work, trace);
    CRUX_BARRIER();
    work[CRUX_ITEM] = largest;
    row[CRUX_ITEM] = (double)best;
    for (int reach = CRUX_GROUP_SIZE / 2; reach > 0; reach /= 2) {
        CRUX_BARRIER();
        const int me = CRUX_ITEM, other = me + reach;
        if (me < reach && gp_pivot_is_better(work[other], row[other], work[me], row[me])) {
            work[me] = work[other];
            row[me] = row[other];
        }
    }
    CRUX_BARRIER();
    best = (int64_t)row[0];
    CRUX_LOCAL_FOR (e, length) {
        const int64_t f = e - CRUX_GP_PIVOT_FEATURES, k = f - features;
        double value = e == CRUX_GP_PIVOT_VALUE ? work[0] : e == CRUX_GP_PIVOT_ROW ? (double)(first_row + best) : trace;
        if (f >= 0) value = k < 0 ? CRUX_AT(a, best, f) : k <= step ? CRUX_AT(l, best, k) : 0;
        CRUX_AT(next, e, 0) = step < 0 || CRUX_AT(own, 0, 0) != 0 ? value : 0;
    }
}

/* One work group. */
CRUX_KERNEL void keep_better(int64_t length, CRUX_MATRIX(const double, from), CRUX_MATRIX(double, into)) {
    const int better = gp_pivot_is_better(CRUX_AT(from, CRUX_GP_PIVOT_VALUE, 0), CRUX_AT(from, CRUX_GP_PIVOT_ROW, 0),
                                          CRUX_AT(into, CRUX_GP_PIVOT_VALUE, 0), CRUX_AT(into, CRUX_GP_PIVOT_ROW, 0));
    CRUX_GLOBAL_BARRIER();
    CRUX_LOCAL_FOR (e, length) {
        if (e == CRUX_GP_PIVOT_TRACE)
            CRUX_AT(into, e, 0) += CRUX_AT(from, e, 0);
        else if (better)
            CRUX_AT(into, e, 0) = CRUX_AT(from, e, 0);
    }
}
