/* SPDX-License-Identifier: BSD-3-Clause */
/* The gradient in two steps, with no atomics, so that its bytes do not depend on timing. Each work group sums its
 * elements for one range of slots, which y chooses; then a work group a slot adds up the groups' parts. */
#include "codelets/gp/gradient/element.h"
#include "codelets/gp/gradient/formula.h"

CRUX_KERNEL void gradient_parts(int64_t rows, int64_t columns, int64_t ops, int64_t slots, int64_t lower,
                                CRUX_MATRIX(const real, table), CRUX_MATRIX(const real, inverse),
                                CRUX_MATRIX(const real, a), CRUX_MATRIX(const real, b),
                                CRUX_MATRIX(const real, alpha_a), CRUX_MATRIX(const real, alpha_b),
                                CRUX_MATRIX(double, parts)) {
    CRUX_SHARED double work[CRUX_GROUP_SIZE];
    real sum[GRADIENT_SLOTS_A_PASS];
    const int first_slot = (int)CRUX_GROUP_Y * GRADIENT_SLOTS_A_PASS;
    for (int s = 0; s < GRADIENT_SLOTS_A_PASS; s++) sum[s] = 0;
    CRUX_GRID_FOR (e, rows * columns) {
        const int64_t i = e % rows, j = e / rows;
        if (lower && i < j) continue;
        const int itself = lower && i == j;
        const real whole = gp_weight(CRUX_AT(alpha_a, i, 0), CRUX_AT(alpha_b, j, 0), CRUX_AT(inverse, i, j));
        if (itself) add_to(sum, (int)slots - 1 - first_slot, whole / 2);
        add_element(sum, first_slot, &CRUX_AT(table, 0, 0), (int)ops, &CRUX_AT(a, i, 0), a_ld, &CRUX_AT(b, j, 0), b_ld,
                    itself, itself ? whole / 2 : whole);
    }
    leave_parts(work, sum, first_slot, slots, parts, parts_offset, parts_ld);
}

CRUX_KERNEL void gradient_total(int64_t groups, CRUX_MATRIX(const double, parts), CRUX_MATRIX(double, sums)) {
    CRUX_SHARED double work[CRUX_GROUP_SIZE];
    double mine = 0;
    CRUX_LOCAL_FOR (g, groups) mine += CRUX_AT(parts, g, CRUX_GROUP_X);
    const double total = crux_group_total(work, mine);
    if (CRUX_ITEM == 0) CRUX_AT(sums, CRUX_GROUP_X, 0) += total;
}
