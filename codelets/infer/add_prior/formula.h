/* SPDX-License-Identifier: BSD-3-Clause */
/* The priors of one point. */
#ifndef CRUX_CODELETS_INFER_ADD_PRIOR_FORMULA_H
#define CRUX_CODELETS_INFER_ADD_PRIOR_FORMULA_H

#include "codelets/infer/prior.h"

CRUX_INLINE void add_prior(TEAM_WORK work, int64_t in_z, int64_t d, INPUT table, int64_t ld, INPUT point, OUTPUT logp,
                           OUTPUT gradient) {
    double log_prior = 0;
    TEAM_FOR (i, d) {
        const struct sloped term = in_z ? prior_in_z(table + i * ld, point[i], gradient[i])
                                        : prior_in_x(table + i * ld, point[i], gradient[i]);
        log_prior += term.value;
        gradient[i] = term.slope;
    }
    const double total = *logp + TEAM_TOTAL(work, log_prior);
    TEAM_SYNC();
    const int inside = is_inside(work, d, total, gradient);
    TEAM_FOR (i, d) gradient[i] = inside ? gradient[i] : 0;
    if (TEAM_LEADER) *logp = inside ? total : -INFINITY;
}

#endif
