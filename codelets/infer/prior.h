/* SPDX-License-Identifier: BSD-3-Clause */
/* Every prior as one formula. With y = x or ln x, the density of y is flat or Gaussian, between bounds or without. */
#ifndef CRUX_CODELETS_INFER_PRIOR_H
#define CRUX_CODELETS_INFER_PRIOR_H

#include "codelets/infer/team.h"

/* A prior's column in the table. */
enum {
    PRIOR_LOGARITHMIC,
    PRIOR_BOUNDED,
    PRIOR_MEAN,
    PRIOR_INVERSE_SD, /* 0 if it is flat. */
    PRIOR_CONSTANT,   /* The log density of y at its mean. */
    PRIOR_Y_LO,
    PRIOR_Y_HI,
    PRIOR_X_LO,
    PRIOR_X_HI,
    PRIOR_FIELDS
};

/* A value and its derivative. */
struct sloped {
    double value, slope;
};

/* y(z). Each half of the logistic curve is measured from its own bound, which keeps the digits there. */
CRUX_INLINE struct sloped prior_y(INPUT p, double z) {
    struct sloped y = {z, 1};
    if (p[PRIOR_BOUNDED] == 0) return y;
    const double e = exp(-fabs(z)), gap = (p[PRIOR_Y_HI] - p[PRIOR_Y_LO]) * e / (1 + e);
    y.value = z > 0 ? p[PRIOR_Y_HI] - gap : p[PRIOR_Y_LO] + gap;
    y.slope = gap / (1 + e);
    return y;
}

/* ln dy/dz. */
CRUX_INLINE struct sloped prior_stretch(INPUT p, double z) {
    struct sloped stretch = {0, 0};
    if (p[PRIOR_BOUNDED] == 0) return stretch;
    const double e = exp(-fabs(z));
    stretch.value = log(p[PRIOR_Y_HI] - p[PRIOR_Y_LO]) - fabs(z) - 2 * log1p(e);
    stretch.slope = (z > 0 ? e - 1 : 1 - e) / (1 + e);
    return stretch;
}

CRUX_INLINE double prior_x_of_y(INPUT p, double y) {
    const double x = p[PRIOR_LOGARITHMIC] != 0 ? exp(y) : y;
    return x < p[PRIOR_X_LO] ? p[PRIOR_X_LO] : (x > p[PRIOR_X_HI] ? p[PRIOR_X_HI] : x);
}

CRUX_INLINE struct sloped prior_log_density_of_y(INPUT p, double y) {
    const double deviate = (y - p[PRIOR_MEAN]) * p[PRIOR_INVERSE_SD];
    const struct sloped density = {p[PRIOR_CONSTANT] - 0.5 * deviate * deviate, -deviate * p[PRIOR_INVERSE_SD]};
    return density;
}

/* The log prior of x. Its slope is added to `pull`, that of a likelihood. */
CRUX_INLINE struct sloped prior_in_x(INPUT p, double x, double pull) {
    const int logarithmic = p[PRIOR_LOGARITHMIC] != 0;
    struct sloped density = {-INFINITY, 0};
    if (!(isfinite(x) && x >= p[PRIOR_X_LO] && x <= p[PRIOR_X_HI]) || (logarithmic && x == 0)) return density;
    const double y = logarithmic ? log(x) : x;
    density = prior_log_density_of_y(p, y);
    density.value -= logarithmic ? y : 0;
    density.slope = pull + (logarithmic ? (density.slope - 1) / x : density.slope);
    return density;
}

/* The log prior of z. Its slope is added to what `pull`, a slope in x, becomes in z. */
CRUX_INLINE struct sloped prior_in_z(INPUT p, double z, double pull) {
    const struct sloped y = prior_y(p, z), stretch = prior_stretch(p, z);
    struct sloped density = prior_log_density_of_y(p, y.value);
    const double pull_on_y = p[PRIOR_LOGARITHMIC] != 0 ? pull * prior_x_of_y(p, y.value) : pull;
    density.value += stretch.value;
    density.slope = (pull_on_y + density.slope) * y.slope + stretch.slope;
    return density;
}

#endif
