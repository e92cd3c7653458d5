/* SPDX-License-Identifier: BSD-3-Clause */
/* The path-derivative gradient of Roeder, Wu and Duvenaud (2017): that of logp - ln q at a draw, through the draw
 * alone. In the frame's coordinates it is h = L^T grad logp + C^-T noise, and the parameters get h and h noise^T. */
#ifndef CRUX_CODELETS_INFER_SVI_GRADIENT_FORMULA_H
#define CRUX_CODELETS_INFER_SVI_GRADIENT_FORMULA_H

#include "codelets/infer/sum.h"

/* Fills the d + 2 `terms` of one draw: h, its term of the ELBO, and 1. They are zeros outside the domain. */
CRUX_INLINE void svi_terms(TEAM_WORK work, int64_t d, double logp, INPUT gradient, INPUT noise, INPUT frame, int64_t ld,
                           INPUT q, OUTPUT terms) {
    const int inside = is_inside(work, d, logp, gradient);
    const double half_log_two_pi = 0.91893853320467274;
    double surprisal = 0;
    TEAM_FOR (i, d) {
        terms[i] = noise[i];
        surprisal += 0.5 * noise[i] * noise[i] + q[CRUX_SVI_FACTOR(d, i, i)] + log(fabs(frame[i + (i + 1) * ld])) +
                     half_log_two_pi;
    }
    surprisal = TEAM_TOTAL(work, surprisal);
    for (int64_t i = d - 1; i > 0; i--) { /* Back substitution, which leaves the divisions by the diagonal for later. */
        TEAM_SYNC();
        const double solved = terms[i] * exp(-q[CRUX_SVI_FACTOR(d, i, i)]);
        TEAM_FOR (j, i) terms[j] -= q[CRUX_SVI_FACTOR(d, i, j)] * solved;
    }
    TEAM_SYNC();
    TEAM_FOR (i, d)
        terms[i] = inside ? terms[i] * exp(-q[CRUX_SVI_FACTOR(d, i, i)]) + frame_pull(frame, ld, d, i, gradient) : 0;
    if (TEAM_LEADER) {
        terms[d] = inside ? logp + surprisal : 0;
        terms[d + 1] = inside ? 1 : 0;
    }
}

/* Sums, over n draws, term i times element j of the noise; or for j = d, term i alone. */
CRUX_INLINE void svi_sum(int64_t d, int64_t n, int64_t i, int64_t j, INPUT terms, INPUT noise, int64_t noise_ld,
                         INPUT q, OUTPUT sums, int64_t sums_ld) {
    if (j < d && (i < j || i >= d)) return;
    const int64_t row = j < d ? CRUX_SVI_FACTOR(d, i, j) : (i < d ? i : CRUX_SVI_PARAMETERS(d) + i - d);
    const double scale = i == j && j < d ? exp(q[row]) : 1;
    struct sum sum = {0, 0, 0};
    for (int64_t k = 0; k < n; k++)
        sum = sum_add(sum, terms[i + k * (d + 2)] * (j < d ? scale * noise[j + k * noise_ld] : 1));
    sum_deposit(sum, sums + row, sums_ld);
}

#endif
