/* SPDX-License-Identifier: BSD-3-Clause */
/* One draw of q: z = m + L (mu + C noise). */
#ifndef CRUX_CODELETS_INFER_SVI_DRAW_FORMULA_H
#define CRUX_CODELETS_INFER_SVI_DRAW_FORMULA_H

#include "codelets/infer/team.h"

#include <crux/device/philox.h>

/* `u` is work space. */
CRUX_INLINE void svi_draw(uint64_t seed, uint64_t stream, int64_t point, int64_t d, INPUT frame, int64_t ld, INPUT q,
                          OUTPUT u, OUTPUT z, OUTPUT noise) {
    TEAM_FOR (i, d) noise[i] = crux_draw_normal(seed, stream, (uint64_t)(point * d + i));
    TEAM_SYNC();
    TEAM_FOR (i, d) {
        double sum = exp(q[CRUX_SVI_FACTOR(d, i, i)]) * noise[i];
        for (int64_t j = 0; j < i; j++) sum += q[CRUX_SVI_FACTOR(d, i, j)] * noise[j];
        u[i] = q[i] + sum;
    }
    TEAM_SYNC();
    TEAM_FOR (i, d) z[i] = frame_colour(frame, ld, i, u);
}

#endif
