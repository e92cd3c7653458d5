/* SPDX-License-Identifier: BSD-3-Clause */
/* The gradient in two steps, with no atomics, so that its bytes do not depend on timing. Each work group sums its
 * elements for one range of slots, which y chooses; then a work group a slot adds up the groups' parts. */
#include "codelets/gp/gradient/formula.h"
#include "codelets/gp/gradient/slots.h"

/* `slot` counts from the first of this pass. */
CRUX_INLINE void add_to(real *sum, int slot, real amount) {
    if (slot >= 0 && slot < GRADIENT_SLOTS_A_PASS) sum[slot] += amount;
}

CRUX_INLINE void add_leaf(real *sum, int first_slot, int o, struct gp_op op, real weight, real q, real value,
                          CRUX_GLOBAL const real *a, int64_t lda, CRUX_GLOBAL const real *b, int64_t ldb) {
    add_to(sum, 2 * o - first_slot, weight * value);
    if (op.kind == CRUX_GP_RQ) add_to(sum, 2 * o + 1 - first_slot, weight * gp_alpha_slope(q, value, op.alpha));
    const real slope = weight * gp_slope(op.kind, q, value, op.coefficient, op.alpha);
    for (int k = 0, f = op.feature; k < op.inputs; k++, f += gp_features_of_input(op.kind)) {
        const int slot = op.slot + 2 * k - first_slot;
        add_to(sum, slot, slope * gp_term(op.kind, a + f * lda, lda, b + f * ldb, ldb));
        if (op.kind == CRUX_GP_PERIODIC)
            add_to(sum, slot + 1, slope * gp_period_term(a + f * lda, lda, b + f * ldb, ldb));
    }
}

CRUX_KERNEL void gradient_parts(int64_t rows, int64_t columns, int64_t ops, int64_t slots, int64_t lower,
                                CRUX_MATRIX(const real, table), CRUX_MATRIX(const real, inverse),
                                CRUX_MATRIX(const real, a), CRUX_MATRIX(const real, b),
                                CRUX_MATRIX(const real, alpha_a), CRUX_MATRIX(const real, alpha_b),
                                CRUX_MATRIX(double, parts)) {
    CRUX_SHARED double work[CRUX_GROUP_SIZE];
    real q[CRUX_GP_MAX_OPS], value[CRUX_GP_MAX_OPS], weight[CRUX_GP_MAX_OPS], sum[GRADIENT_SLOTS_A_PASS];
    const int first_slot = (int)CRUX_GROUP_Y * GRADIENT_SLOTS_A_PASS;
    for (int s = 0; s < GRADIENT_SLOTS_A_PASS; s++) sum[s] = 0;
    CRUX_GRID_FOR (e, rows * columns) {
        const int64_t i = e % rows, j = e / rows;
        if (lower && i < j) continue;
        const int itself = lower && i == j;
        CRUX_GLOBAL const real *row_a = &CRUX_AT(a, i, 0), *row_b = &CRUX_AT(b, j, 0);
        gp_evaluate(&CRUX_AT(table, 0, 0), (int)ops, row_a, a_ld, row_b, b_ld, itself, q, value);
        const real whole = gp_weight(CRUX_AT(alpha_a, i, 0), CRUX_AT(alpha_b, j, 0), CRUX_AT(inverse, i, j));
        weight[ops - 1] = itself ? whole / 2 : whole;
        if (itself) add_to(sum, (int)slots - 1 - first_slot, whole / 2);
        for (int o = (int)ops - 1; o >= 0; o--) {
            const struct gp_op op = gp_op_at(&CRUX_AT(table, 0, 0), o);
            if (op.kind == CRUX_GP_SUM || op.kind == CRUX_GP_PRODUCT) {
                weight[op.left] = op.kind == CRUX_GP_SUM ? weight[o] : weight[o] * value[o - 1];
                weight[o - 1] = op.kind == CRUX_GP_SUM ? weight[o] : weight[o] * value[op.left];
            } else {
                add_leaf(sum, first_slot, o, op, weight[o], q[o], value[o], row_a, a_ld, row_b, b_ld);
            }
        }
    }
    for (int s = 0; s < GRADIENT_SLOTS_A_PASS && first_slot + s < slots; s++) {
        const double total = crux_group_total(work, sum[s]);
        if (CRUX_ITEM == 0) CRUX_AT(parts, CRUX_GROUP_X, first_slot + s) = total;
    }
}

CRUX_KERNEL void gradient_total(int64_t groups, CRUX_MATRIX(const double, parts), CRUX_MATRIX(double, sums)) {
    CRUX_SHARED double work[CRUX_GROUP_SIZE];
    double mine = 0;
    CRUX_LOCAL_FOR (g, groups) mine += CRUX_AT(parts, g, CRUX_GROUP_X);
    const double total = crux_group_total(work, mine);
    if (CRUX_ITEM == 0) CRUX_AT(sums, CRUX_GROUP_X, 0) += total;
}
