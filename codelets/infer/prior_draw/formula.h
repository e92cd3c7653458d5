/* SPDX-License-Identifier: BSD-3-Clause */
/* A draw from a prior, as the quantile of a uniform draw. */
#ifndef CRUX_CODELETS_INFER_PRIOR_DRAW_FORMULA_H
#define CRUX_CODELETS_INFER_PRIOR_DRAW_FORMULA_H

#include "codelets/infer/prior.h"

#include <crux/device/philox.h>

CRUX_INLINE double normal_tail(double t) { return 0.5 * erfc(0.70710678118654752440 * t); }

/* The t >= 0 beyond which lies the share p <= 1/2 of a standard normal. The log of the tail is concave, so Newton's
 * method on it comes down to the root from this upper bound without overshooting. */
CRUX_INLINE double normal_tail_start(double p) {
    double t = sqrt(fmax(-2 * log(2 * p), 0.0));
    for (int step = 0; step < 6; step++) {
        const double tail = normal_tail(t), density = 0.39894228040143267794 * exp(-0.5 * t * t);
        t += log(tail / p) * tail / density;
    }
    return t;
}

/* The smaller of the two tails keeps its digits. */
CRUX_INLINE double prior_quantile(INPUT p, double u) {
    const double scale = fabs(p[PRIOR_INVERSE_SD]);
    if (scale == 0) return prior_x_of_y(p, p[PRIOR_Y_LO] + u * (p[PRIOR_Y_HI] - p[PRIOR_Y_LO]));
    const double a = (p[PRIOR_Y_LO] - p[PRIOR_MEAN]) * scale, b = (p[PRIOR_Y_HI] - p[PRIOR_MEAN]) * scale;
    const double below = (1 - u) * normal_tail(-a) + u * normal_tail(-b);
    const double above = (1 - u) * normal_tail(a) + u * normal_tail(b);
    const double t = normal_tail_start(fmax(fmin(below, above), 1e-305));
    return prior_x_of_y(p, p[PRIOR_MEAN] + (below < above ? -t : t) / scale);
}

#endif
