/* SPDX-License-Identifier: BSD-3-Clause */
/* One chain's leapfrog steps. In whitened coordinates the mass matrix is the identity. */
#ifndef CRUX_CODELETS_INFER_LEAPFROG_FORMULA_H
#define CRUX_CODELETS_INFER_LEAPFROG_FORMULA_H

#include "codelets/infer/team.h"

#include <crux/device/philox.h>

CRUX_INLINE void kick_and_drift(double kick, double drift, int64_t d, INPUT frame, int64_t ld, INPUT gradient,
                                OUTPUT chain, OUTPUT z) {
    OUTPUT momentum = chain + CRUX_CHAIN_MOMENTUM * d;
    OUTPUT u = chain + CRUX_CHAIN_END * d;
    TEAM_FOR (i, d) {
        momentum[i] += kick * frame_pull(frame, ld, d, i, gradient);
        u[i] += drift * momentum[i];
    }
    if (TEAM_LEADER) chain[CRUX_CHAIN_VECTORS * d + CRUX_CHAIN_STEPS] += 1;
    TEAM_SYNC();
    TEAM_FOR (i, d) z[i] = frame_colour(frame, ld, i, u);
}

CRUX_INLINE void launch(TEAM_WORK work, double step_size, uint64_t seed, uint64_t stream, int64_t index, int64_t d,
                        INPUT frame, int64_t ld, OUTPUT chain, OUTPUT z) {
    OUTPUT scalar = chain + CRUX_CHAIN_VECTORS * d;
    double kinetic = 0;
    TEAM_FOR (i, d) {
        const double p = crux_draw_normal(seed, stream, (uint64_t)(index * (d + 1) + i));
        chain[CRUX_CHAIN_MOMENTUM * d + i] = p;
        chain[CRUX_CHAIN_START * d + i] = chain[CRUX_CHAIN_END * d + i] = chain[CRUX_CHAIN_WHITENED * d + i];
        kinetic += 0.5 * p * p;
    }
    kinetic = TEAM_TOTAL(work, kinetic);
    if (TEAM_LEADER) {
        scalar[CRUX_CHAIN_ENERGY] = kinetic - scalar[CRUX_CHAIN_LOGP];
        scalar[CRUX_CHAIN_STEPS] = 0;
    }
    kick_and_drift(0.5 * step_size, step_size, d, frame, ld, chain + CRUX_CHAIN_GRADIENT * d, chain, z);
}

#endif
