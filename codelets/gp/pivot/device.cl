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

/* The best of some rows, and what is left of the variance of them all. */
struct offer {
    double value, row, trace;
};

CRUX_INLINE struct offer joined(struct offer a, struct offer b) {
    const int better = gp_pivot_is_better(b.value, b.row, a.value, a.row);
    const struct offer both = {better ? b.value : a.value, better ? b.row : a.row, a.trace + b.trace};
    return both;
}

/* That of the whole work group, by a tree. */
CRUX_INLINE struct offer group_offer(CRUX_LOCAL struct offer *work, struct offer mine) {
    work[CRUX_ITEM] = mine;
    for (int reach = CRUX_GROUP_SIZE / 2; reach > 0; reach /= 2) {
        CRUX_BARRIER();
        if (CRUX_ITEM < reach) work[CRUX_ITEM] = joined(work[CRUX_ITEM], work[CRUX_ITEM + reach]);
    }
    CRUX_BARRIER();
    return work[0];
}

/* A work item a row. Each group leaves its offer in a row of `offers`, and before the first step does no more. */
CRUX_KERNEL void eliminate(int64_t rows, int64_t first_row, int64_t features, int64_t step, int64_t ops,
                           CRUX_MATRIX(const real, table), CRUX_MATRIX(const double, pivot),
                           CRUX_MATRIX(const real, own), CRUX_MATRIX(const real, a), CRUX_MATRIX(real, left),
                           CRUX_MATRIX(real, l), CRUX_MATRIX(double, offers)) {
    CRUX_SHARED struct offer work[CRUX_GROUP_SIZE];
    real q[CRUX_GP_MAX_OPS], value[CRUX_GP_MAX_OPS];
    struct offer best = {-1, 0, 0};
    CRUX_GRID_FOR (i, rows) {
        if (step >= 0 && CRUX_AT(own, 0, 0) != 0) {
            const real root = crux_sqrt((real)CRUX_AT(pivot, CRUX_GP_PIVOT_VALUE, 0));
            const int itself = first_row + i == (int64_t)CRUX_AT(pivot, CRUX_GP_PIVOT_ROW, 0);
            real sum = gp_evaluate(&CRUX_AT(table, 0, 0), (int)ops, &CRUX_AT(a, i, 0), a_ld, &CRUX_AT(own, 1, 0), 1, 0,
                                   q, value);
#pragma unroll 8
            for (int64_t k = 0; k < step; k++) sum -= CRUX_AT(l, i, k) * CRUX_AT(own, 1 + features + k, 0);
            const real element = itself ? root : sum / root;
            CRUX_AT(l, i, step) = element;
            CRUX_AT(left, i, 0) = itself ? 0 : gp_pivot_leaves(CRUX_AT(left, i, 0), element);
        }
        const struct offer mine = {CRUX_AT(left, i, 0), (double)i, CRUX_AT(left, i, 0)};
        best = joined(best, mine);
    }
    best = group_offer(work, best);
    if (CRUX_ITEM == 0) {
        CRUX_AT(offers, CRUX_GROUP_X, CRUX_GP_PIVOT_VALUE) = best.value;
        CRUX_AT(offers, CRUX_GROUP_X, CRUX_GP_PIVOT_ROW) = best.row;
        CRUX_AT(offers, CRUX_GROUP_X, CRUX_GP_PIVOT_TRACE) = best.trace;
    }
}

/* One work group finds the best of the offers, and copies its row out. */
CRUX_KERNEL void offer_best(int64_t groups, int64_t first_row, int64_t features, int64_t step, int64_t length,
                            CRUX_MATRIX(const real, own), CRUX_MATRIX(const real, a), CRUX_MATRIX(const double, offers),
                            CRUX_MATRIX(const real, l), CRUX_MATRIX(double, next)) {
    CRUX_SHARED struct offer work[CRUX_GROUP_SIZE];
    struct offer best = {-1, 0, 0};
    CRUX_LOCAL_FOR (g, groups) {
        const struct offer other = {CRUX_AT(offers, g, CRUX_GP_PIVOT_VALUE), CRUX_AT(offers, g, CRUX_GP_PIVOT_ROW),
                                    CRUX_AT(offers, g, CRUX_GP_PIVOT_TRACE)};
        best = joined(best, other);
    }
    best = group_offer(work, best);
    const int64_t row = (int64_t)best.row;
    CRUX_LOCAL_FOR (e, length) {
        const int64_t f = e - CRUX_GP_PIVOT_FEATURES, k = f - features;
        double value = e == CRUX_GP_PIVOT_VALUE ? best.value
                       : e == CRUX_GP_PIVOT_ROW ? (double)(first_row + row)
                                                : best.trace;
        if (f >= 0) value = k < 0 ? CRUX_AT(a, row, f) : k <= step ? CRUX_AT(l, row, k) : 0;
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
