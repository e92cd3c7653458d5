/* SPDX-License-Identifier: BSD-3-Clause */
/* u^T dK v, as the codelet `gp_gradient` sums its elements, but with their weights made from the vectors. */
#include "codelets/gp/gradient/element.h"

/* For the `diagonal`, a row is taken twice: with `white`, less without. */
CRUX_KERNEL void trace_parts(int64_t rows, int64_t others, int64_t columns, int64_t ops, int64_t slots, int64_t lower,
                             int64_t diagonal, CRUX_MATRIX(const real, table), CRUX_MATRIX(const real, u_a),
                             CRUX_MATRIX(const real, v_a), CRUX_MATRIX(const real, a), CRUX_MATRIX(const real, u_b),
                             CRUX_MATRIX(const real, v_b), CRUX_MATRIX(const real, b), CRUX_MATRIX(double, parts)) {
    CRUX_SHARED double work[CRUX_GROUP_SIZE];
    real sum[GRADIENT_SLOTS_A_PASS];
    const int first_slot = (int)CRUX_GROUP_Y * GRADIENT_SLOTS_A_PASS;
    for (int s = 0; s < GRADIENT_SLOTS_A_PASS; s++) sum[s] = 0;
    CRUX_GRID_FOR (e, rows * others) {
        const int64_t i = e % rows, j = diagonal ? i : e / rows;
        if (lower && i < j) continue;
        real weight = 0;
        for (int64_t c = 0; c < columns; c++)
            weight += CRUX_AT(u_a, i, c) * CRUX_AT(v_b, j, c) + CRUX_AT(v_a, i, c) * CRUX_AT(u_b, j, c);
        if (lower && i == j) weight /= 2;
        if (diagonal) add_to(sum, (int)slots - 1 - first_slot, weight);
        for (int white = 0; white <= diagonal; white++)
            add_element(sum, first_slot, &CRUX_AT(table, 0, 0), (int)ops, &CRUX_AT(a, i, 0), a_ld, &CRUX_AT(b, j, 0),
                        b_ld, white, white == diagonal ? weight : -weight);
    }
    leave_parts(work, sum, first_slot, slots, parts, parts_offset, parts_ld);
}
