/* SPDX-License-Identifier: BSD-3-Clause */
/* AdaBelief (Zhuang et al. 2020) and Adam (Kingma and Ba 2015), for one coordinate. */
#ifndef CRUX_CODELETS_INFER_ASCENT_H
#define CRUX_CODELETS_INFER_ASCENT_H

#include "codelets/infer/team.h"

#define MOMENTUM_DECAY 0.95
#define VARIANCE_DECAY 0.99

/* One step's constants. The corrected momentum is carry m + fresh g, and the corrected variance unbias s. */
struct ascent {
    int64_t adam, first, slot;
    double rate, carry, fresh, unbias;
};

/* Updates the moments, and returns the move. */
CRUX_INLINE double ascent_move(struct ascent a, double g, OUTPUT momentum, OUTPUT variance) {
    const double m = MOMENTUM_DECAY * (a.first ? 0 : *momentum) + (1 - MOMENTUM_DECAY) * g;
    const double surprise = a.adam ? g : g - m;
    const double s = VARIANCE_DECAY * (a.first ? 0 : *variance) + (1 - VARIANCE_DECAY) * surprise * surprise + 1e-16;
    *momentum = m;
    *variance = s;
    return a.rate * (a.carry * m + a.fresh * g) / (sqrt(a.unbias * s) + 1e-16);
}

/* The constants as a kernel's parameters, and as a launch's arguments. */
#define ASCENT_PARAMETERS                                                                                              \
    int64_t adam, int64_t first, int64_t slot, double rate, double carry, double fresh, double unbias
#define ASCENT_ARGS(a)                                                                                                 \
    CRUX_INT((a)->adam), CRUX_INT((a)->first), CRUX_INT((a)->slot), CRUX_REAL((a)->rate), CRUX_REAL((a)->carry),       \
        CRUX_REAL((a)->fresh), CRUX_REAL((a)->unbias)

#endif
