/* SPDX-License-Identifier: BSD-3-Clause */
/* The small kernels at the leaves of dense.c's recursions. */
#include "runtime/device/dense.h"

#include <crux/device/maths.h>

/* to_ij = from_ij where i - j >= `below`, or `diagonal` where i = j, or else 0. */
CRUX_KERNEL void dense_copy(int64_t rows, int64_t columns, int64_t below, real diagonal, CRUX_MATRIX(const real, from),
                            CRUX_MATRIX(real, to)) {
    CRUX_GRID_FOR (e, rows * columns) {
        const int64_t i = e % rows, j = e / rows;
        CRUX_AT(to, i, j) = i - j >= below ? CRUX_AT(from, i, j) : (i == j ? diagonal : 0);
    }
}

/* Solves L x = alpha b, or L^T x = alpha b, by substitution: one right-hand side a work item. Element k of vector v
 * lies at k * along + v * across, which serves both sides. */
CRUX_KERNEL void dense_solve(int64_t n, int64_t vectors, int64_t transposed, int64_t along, int64_t across, real alpha,
                             CRUX_MATRIX(const real, l), CRUX_MATRIX(real, b)) {
    /* L^T is lower triangular too when its rows and columns are counted from the end. */
    CRUX_SHARED real t[DENSE_LEAF][DENSE_LEAF + 1];
    CRUX_LOCAL_FOR (e, n * n) {
        const int64_t i = e % n, j = e / n;
        if (i >= j) t[transposed ? n - 1 - j : i][transposed ? n - 1 - i : j] = CRUX_AT(l, i, j);
    }
    CRUX_BARRIER();
    CRUX_GRID_FOR (v, vectors) {
        real x[DENSE_LEAF];
        for (int i = 0; i < n; i++) {
            const int64_t at = (transposed ? n - 1 - i : i) * along + v * across;
            real rest = alpha * CRUX_AT(b, at, 0);
            for (int k = 0; k < i; k++) rest -= t[i][k] * x[k];
            CRUX_AT(b, at, 0) = x[i] = rest / t[i][i];
        }
    }
}

/* Cholesky by one work group. A pivot that is not positive leaves NaN on the diagonal. */
CRUX_KERNEL void dense_factor(int64_t n, CRUX_MATRIX(real, a)) {
    CRUX_SHARED real t[DENSE_LEAF][DENSE_LEAF + 1];
    CRUX_LOCAL_FOR (e, n * n) t[e % n][e / n] = CRUX_AT(a, e % n, e / n);
    /* Columns stay unscaled until the end, so that a step writes nothing that it reads and needs one barrier. */
    for (int k = 0; k < n; k++) {
        CRUX_BARRIER();
        CRUX_LOCAL_FOR (e, n * n) {
            const int64_t i = e % n, j = e / n;
            if (j > k && i >= j) t[i][j] -= t[i][k] / t[k][k] * t[j][k];
        }
    }
    CRUX_BARRIER();
    CRUX_LOCAL_FOR (e, n * n) {
        const int64_t i = e % n, j = e / n;
        if (i >= j) CRUX_AT(a, i, j) = t[i][j] / crux_sqrt(t[j][j]);
    }
}

/* By one work group: leaves in `info` the first row, from 1, whose diagonal is not positive, or 0. If `reported`,
 * `info` holds what a library found, which may have let NaN pass, and whose factor is undefined from that row on. */
CRUX_KERNEL void dense_find_failure(int64_t n, int64_t reported, CRUX_MATRIX(const real, a),
                                    CRUX_MATRIX(int32_t, info)) {
    CRUX_SHARED int32_t first[CRUX_GROUP_SIZE];
    int32_t row = (int32_t)n + 1;
    if (CRUX_ITEM == 0 && reported && CRUX_AT(info, 0, 0) > 0) row = CRUX_AT(info, 0, 0);
    CRUX_LOCAL_FOR (i, n)
        if (i + 1 < row && !(CRUX_AT(a, i, i) > 0)) row = (int32_t)i + 1;
    first[CRUX_ITEM] = row;
    for (int reach = CRUX_GROUP_SIZE / 2; reach > 0; reach /= 2) {
        CRUX_BARRIER();
        if (CRUX_ITEM < reach && first[CRUX_ITEM + reach] < first[CRUX_ITEM])
            first[CRUX_ITEM] = first[CRUX_ITEM + reach];
    }
    if (CRUX_ITEM == 0) CRUX_AT(info, 0, 0) = first[0] <= n ? first[0] : 0;
}
