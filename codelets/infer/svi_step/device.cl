/* SPDX-License-Identifier: BSD-3-Clause */
/* The optimiser's step for the variational Gaussian, on a device. */
#include "codelets/infer/svi_step/formula.h"

/* One work group. A negative slot is no history. */
CRUX_KERNEL void step_q(ASCENT_PARAMETERS, int64_t d, int64_t draws, CRUX_MATRIX(double, q), CRUX_MATRIX(double, sums),
                        CRUX_MATRIX(double, history)) {
    const struct ascent a = {adam, first, slot, rate, carry, fresh, unbias};
    const double elbo = svi_step(a, d, draws, &CRUX_AT(q, 0, 0), q_ld, &CRUX_AT(sums, 0, 0), sums_ld);
    if (TEAM_LEADER && slot >= 0) CRUX_AT(history, slot, 0) = elbo;
}
