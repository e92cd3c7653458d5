/* SPDX-License-Identifier: BSD-3-Clause */
/* One start's step. */
#ifndef CRUX_CODELETS_INFER_ASCEND_FORMULA_H
#define CRUX_CODELETS_INFER_ASCEND_FORMULA_H

#include "codelets/infer/ascent.h"

/* Returns the best log density so far. */
CRUX_INLINE double ascend(TEAM_WORK work, struct ascent a, int64_t d, double logp, INPUT gradient, OUTPUT z,
                          OUTPUT state) {
    OUTPUT momentum = state + CRUX_CLIMBER_MOMENTUM * d;
    OUTPUT variance = state + CRUX_CLIMBER_VARIANCE * d;
    OUTPUT best = state + CRUX_CLIMBER_BEST * d;
    const double record = a.first ? -INFINITY : state[CRUX_CLIMBER_VECTORS * d];
    const int inside = is_inside(work, d, logp, gradient), better = inside && logp > record;
    TEAM_FOR (i, d) {
        if (better || a.first) best[i] = z[i];
        if (inside) {
            z[i] += ascent_move(a, gradient[i], momentum + i, variance + i);
        } else {
            z[i] = best[i];
            momentum[i] = 0;
            if (a.first) variance[i] = 0;
        }
    }
    TEAM_SYNC();
    if (TEAM_LEADER) state[CRUX_CLIMBER_VECTORS * d] = better ? logp : record;
    return better ? logp : record;
}

#endif
