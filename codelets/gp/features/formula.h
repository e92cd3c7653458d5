/* SPDX-License-Identifier: BSD-3-Clause */
/* The features of one value of one input, in double whatever the tiles hold: 2459000.5 has no digits to spare. */
#ifndef CRUX_CODELETS_GP_FEATURES_FORMULA_H
#define CRUX_CODELETS_GP_FEATURES_FORMULA_H

#include "codelets/wide.h"

#include "codelets/gp/table.h"

CRUX_INLINE void gp_plain_feature(CRUX_GLOBAL const double *input, double x, CRUX_GLOBAL stored *out) {
    *out = (stored)((x - input[GP_INPUT_ORIGIN]) / input[GP_INPUT_LENGTH]);
}

CRUX_INLINE void gp_periodic_features(CRUX_GLOBAL const double *input, double x, CRUX_GLOBAL stored *out, int64_t ld) {
    const double turns = (x - input[GP_INPUT_ORIGIN]) / input[GP_INPUT_PERIOD], sine = crux_sinpi(turns);
    out[GP_SINE_OVER_LENGTH * ld] = (stored)(sine / input[GP_INPUT_LENGTH]);
    out[GP_COSINE * ld] = (stored)crux_cospi(turns);
    out[GP_SINE * ld] = (stored)sine;
    out[GP_ANGLE_OVER_LENGTH * ld] = (stored)(3.14159265358979324 * turns / input[GP_INPUT_LENGTH]);
}

#endif
