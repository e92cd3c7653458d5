/* SPDX-License-Identifier: BSD-3-Clause */
/* The optimiser's step for a block of starts, on a device. */
#include "codelets/infer/ascend/formula.h"

/* A negative slot is no history. */
CRUX_KERNEL void ascend_points(ASCENT_PARAMETERS, int64_t d, CRUX_MATRIX(const double, logp),
                               CRUX_MATRIX(const double, gradient), CRUX_MATRIX(double, z), CRUX_MATRIX(double, state),
                               CRUX_MATRIX(double, history)) {
    CRUX_SHARED double work[CRUX_GROUP_SIZE];
    const struct ascent a = {adam, first, slot, rate, carry, fresh, unbias};
    const int64_t j = CRUX_GROUP_X;
    const double best =
        ascend(work, a, d, CRUX_AT(logp, 0, j), &CRUX_AT(gradient, 0, j), &CRUX_AT(z, 0, j), &CRUX_AT(state, 0, j));
    if (TEAM_LEADER && slot >= 0) CRUX_AT(history, slot, j) = best;
}
