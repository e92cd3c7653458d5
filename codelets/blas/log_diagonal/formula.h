/* SPDX-License-Identifier: BSD-3-Clause */
/* The logarithm of a pivot, in double. */
#ifndef CRUX_CODELETS_BLAS_LOG_DIAGONAL_FORMULA_H
#define CRUX_CODELETS_BLAS_LOG_DIAGONAL_FORMULA_H

#include "codelets/wide.h"

CRUX_INLINE double log_pivot(stored pivot, stored least) {
    const double minus_infinity = crux_from_word(0xFFF0000000000000U);
    return pivot > least ? crux_log(pivot) : minus_infinity;
}

#endif
