/* SPDX-License-Identifier: BSD-3-Clause */
/* The scalar recurrences on the device, so that an iteration reads nothing back. */
#include "codelets/cg/scalars/formula.h"

/* A work group a column, and a work item a shift. */
CRUX_KERNEL void take_step(CRUX_MATRIX(const double, sums), CRUX_MATRIX(double, states),
                           CRUX_MATRIX(double, quadratures)) {
    CRUX_SHARED double work[CRUX_GROUP_SIZE];
    CRUX_GLOBAL double *state = &CRUX_AT(states, 0, CRUX_GROUP_X), *quadrature = &CRUX_AT(quadratures, 0, CRUX_GROUP_X);
    const double pq = CRUX_AT(sums, CRUX_CG_XY, CRUX_GROUP_X);
    const int works = CRUX_ITEM < CRUX_CG_SHIFTS && cg_probe_steps(state, pq);
    const double fall = crux_group_total(work, works ? cg_shift_step(state, pq, quadrature, CRUX_ITEM) : 0);
    CRUX_GLOBAL_BARRIER();
    if (CRUX_ITEM == 0) cg_step(state, pq, quadrature, fall);
}

CRUX_KERNEL void turn(int64_t columns, CRUX_MATRIX(const double, sums), CRUX_MATRIX(double, states)) {
    CRUX_GRID_FOR (j, columns)
        cg_turn(&CRUX_AT(states, 0, j), CRUX_AT(sums, CRUX_CG_XY, j), CRUX_AT(sums, CRUX_CG_XX, j));
}
