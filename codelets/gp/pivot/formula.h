/* SPDX-License-Identifier: BSD-3-Clause */
/* The choices of a pivoted Cholesky factorisation (Harbrecht, Peters and Schneider 2012). */
#ifndef CRUX_CODELETS_GP_PIVOT_FORMULA_H
#define CRUX_CODELETS_GP_PIVOT_FORMULA_H

#include "codelets/gp/formula.h"

#include <crux/device/gp_pivot.h>

CRUX_INLINE int gp_pivot_is_better(double value, double row, double than_value, double than_row) {
    return value > than_value || (value == than_value && row < than_row);
}

CRUX_INLINE int gp_pivot_is_taken(CRUX_GLOBAL const double *pivot, double least_value, double least_trace) {
    return pivot[CRUX_GP_PIVOT_VALUE] > least_value && pivot[CRUX_GP_PIVOT_TRACE] > least_trace;
}

/* What is left of a row's variance once it has `element` in L. */
CRUX_INLINE real gp_pivot_leaves(real left, real element) {
    const real rest = left - element * element;
    return rest > 0 ? rest : 0;
}

#endif
