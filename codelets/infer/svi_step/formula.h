/* SPDX-License-Identifier: BSD-3-Clause */
/* A step of q, by one team. */
#ifndef CRUX_CODELETS_INFER_SVI_STEP_FORMULA_H
#define CRUX_CODELETS_INFER_SVI_STEP_FORMULA_H

#include "codelets/infer/ascent.h"
#include "codelets/infer/sum.h"

/* With no draw inside the domain there is no gradient: the factor shrinks by a tenth, until there is. */
CRUX_INLINE void svi_narrow(int64_t d, OUTPUT q) {
    TEAM_FOR (i, d) {
        q[CRUX_SVI_FACTOR(d, i, i)] += log(0.9);
        for (int64_t j = 0; j < i; j++) q[CRUX_SVI_FACTOR(d, i, j)] *= 0.9;
    }
}

/* Returns the mean of the ELBO's terms. */
CRUX_INLINE double svi_step(struct ascent a, int64_t d, OUTPUT q, int64_t q_ld, OUTPUT sums, int64_t sums_ld) {
    const int64_t parameters = CRUX_SVI_PARAMETERS(d);
    const double elbo = sum_value(sums + parameters, sums_ld), count = sum_value(sums + parameters + 1, sums_ld);
    if (count > 0)
        TEAM_FOR (i, parameters)
            q[i] += ascent_move(a, sum_value(sums + i, sums_ld) / count, q + i + q_ld, q + i + 2 * q_ld);
    else
        svi_narrow(d, q);
    TEAM_SYNC();
    TEAM_FOR (i, parameters + 2) sums[i] = sums[i + sums_ld] = sums[i + 2 * sums_ld] = 0;
    return count > 0 ? elbo / count : -INFINITY;
}

#endif
