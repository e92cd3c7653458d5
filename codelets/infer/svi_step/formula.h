/* SPDX-License-Identifier: BSD-3-Clause */
/* A step of q, by one team. */
#ifndef CRUX_CODELETS_INFER_SVI_STEP_FORMULA_H
#define CRUX_CODELETS_INFER_SVI_STEP_FORMULA_H

#include "codelets/infer/ascent.h"
#include "codelets/infer/sum.h"

/* The draws that are left out do not push back, so the others could pull q through a wall and out of the domain. When
 * under a quarter are inside, its mean retreats towards the frame's, and it narrows. */
CRUX_INLINE void svi_retreat(int64_t d, OUTPUT q) {
    TEAM_FOR (i, d) {
        q[i] *= 0.8;
        q[CRUX_SVI_FACTOR(d, i, i)] += log(0.95);
        for (int64_t j = 0; j < i; j++) q[CRUX_SVI_FACTOR(d, i, j)] *= 0.95;
    }
}

/* Returns the mean of the ELBO's terms. */
CRUX_INLINE double svi_step(struct ascent a, int64_t d, int64_t draws, OUTPUT q, int64_t q_ld, OUTPUT sums,
                            int64_t sums_ld) {
    const int64_t parameters = CRUX_SVI_PARAMETERS(d);
    const double elbo = sum_value(sums + parameters, sums_ld), count = sum_value(sums + parameters + 1, sums_ld);
    if (count > 0 && 4 * count >= (double)draws)
        TEAM_FOR (i, parameters)
            q[i] += ascent_move(a, sum_value(sums + i, sums_ld) / count, q + i + q_ld, q + i + 2 * q_ld);
    else
        svi_retreat(d, q);
    TEAM_SYNC();
    TEAM_FOR (i, parameters + 2) sums[i] = sums[i + sums_ld] = sums[i + 2 * sums_ld] = 0;
    return count > 0 ? elbo / count : -INFINITY;
}

#endif
