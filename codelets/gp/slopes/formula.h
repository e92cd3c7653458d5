/* SPDX-License-Identifier: BSD-3-Clause */
/* The bound's derivatives by a row's K_ii and D_i. */
#ifndef CRUX_CODELETS_GP_SLOPES_FORMULA_H
#define CRUX_CODELETS_GP_SLOPES_FORMULA_H

#include <crux/device/dialect.h>

/* `weight` is 1 / D_i. */
CRUX_INLINE real gp_slope_by_variance(real weight) { return CRUX_R(-0.5) * weight; }

/* `left` is the row's predictive variance, K_ii - V_i (I - B^-1) V_i^T. */
CRUX_INLINE real gp_slope_by_noise(real weight, real alpha, real left) {
    return CRUX_R(0.5) * (alpha * alpha + weight * (weight * left - 1));
}

#endif
