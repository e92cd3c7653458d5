/* SPDX-License-Identifier: BSD-3-Clause */
/* The maths, once for CPU, CUDA and OpenCL, and for both precisions. */
#ifndef SOFTPLUS_FORMULA_H
#define SOFTPLUS_FORMULA_H

#include <crux/device/maths.h>

/* log(1 + exp(beta x)) / beta, in a form that cannot overflow. */
CRUX_INLINE real softplus_of(real beta, real x) {
    const real size = x < 0 ? -x : x;
    return (x + size) / 2 + crux_log1p(crux_exp(-beta * size)) / beta;
}

#endif
