/* SPDX-License-Identifier: BSD-3-Clause */
/* A tile of a kernel matrix. Neighbouring work items take neighbouring rows, so that reads and writes coalesce. */
#include "codelets/gp/formula.h"
#include "codelets/gp/kernel/patch.h"

/* Any program: each work item runs it for one element. */
CRUX_KERNEL void general(int64_t rows, int64_t columns, int64_t ops, int64_t lower, int64_t white,
                         CRUX_MATRIX(const real, table), CRUX_MATRIX(const real, a), CRUX_MATRIX(const real, b),
                         CRUX_MATRIX(real, k)) {
    real q[CRUX_GP_MAX_OPS], value[CRUX_GP_MAX_OPS];
    CRUX_GRID_FOR (e, rows * columns) {
        const int64_t i = e % rows, j = e / rows;
        CRUX_AT(k, i, j) = lower && i < j ? 0
                                          : gp_evaluate(&CRUX_AT(table, 0, 0), (int)ops, &CRUX_AT(a, i, 0), a_ld,
                                                        &CRUX_AT(b, j, 0), b_ld, white && i == j, q, value);
    }
}

enum { STAGED = 16, EACH = PATCH_ROWS * PATCH_COLUMNS / CRUX_GROUP_SIZE };

/* One scaled stationary kernel. A group stages its rows' features in local memory, and each work item keeps the squared
 * distances from one row to several others in registers. */
CRUX_KERNEL void stationary(int64_t rows, int64_t columns, int64_t ops, int64_t lower, int64_t white,
                            CRUX_MATRIX(const real, table), CRUX_MATRIX(const real, a), CRUX_MATRIX(const real, b),
                            CRUX_MATRIX(real, k)) {
    CRUX_SHARED real near_a[STAGED][PATCH_ROWS], near_b[STAGED][PATCH_COLUMNS];
    const struct gp_op op = gp_op_at(&CRUX_AT(table, 0, 0), 0);
    const int64_t down = (rows - 1) / PATCH_ROWS + 1;
    const int64_t top = CRUX_GROUP_X % down * PATCH_ROWS, left = CRUX_GROUP_X / down * PATCH_COLUMNS;
    const int row = CRUX_ITEM % PATCH_ROWS, first = CRUX_ITEM / PATCH_ROWS * EACH;
    real q[EACH];
    for (int c = 0; c < EACH; c++) q[c] = 0;
    for (int start = 0; start < op.inputs; start += STAGED) {
        const int count = op.inputs - start < STAGED ? op.inputs - start : STAGED;
        CRUX_BARRIER();
        CRUX_LOCAL_FOR (e, count * PATCH_ROWS) {
            const int64_t i = e % PATCH_ROWS, f = e / PATCH_ROWS;
            near_a[f][i] = top + i < rows ? CRUX_AT(a, top + i, start + f) : 0;
        }
        CRUX_LOCAL_FOR (e, count * PATCH_COLUMNS) {
            const int64_t j = e % PATCH_COLUMNS, f = e / PATCH_COLUMNS;
            near_b[f][j] = left + j < columns ? CRUX_AT(b, left + j, start + f) : 0;
        }
        CRUX_BARRIER();
        for (int f = 0; f < count; f++)
            for (int c = 0; c < EACH; c++) {
                const real difference = near_a[f][row] - near_b[f][first + c];
                q[c] += difference * difference;
            }
    }
    for (int c = 0; c < EACH; c++) {
        const int64_t i = top + row, j = left + first + c;
        if (i < rows && j < columns)
            CRUX_AT(k, i, j) = lower && i < j ? 0 : op.coefficient * gp_shape(op.kind, q[c], op.alpha);
    }
}

CRUX_KERNEL void add_noise(int64_t rows, real noise, int64_t has_variance, CRUX_MATRIX(const real, variance),
                           CRUX_MATRIX(real, k)) {
    CRUX_GRID_FOR (i, rows) CRUX_AT(k, i, i) += noise + (has_variance ? CRUX_AT(variance, i, 0) : 0);
}
