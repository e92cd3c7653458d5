/* SPDX-License-Identifier: BSD-3-Clause */
/* The loops for a core. The sum is in double, since a tile may have a million terms. */
#include "inner.h"

#include <crux/device/dialect.h>

#define AT(which, i) CRUX_VIEW_AT(real, task->operand[which], i, 0)

CRUX_CPU_FUNCTION(inner_cpu) {
    const real *x = &AT(INNER_X, 0), *y = &AT(INNER_Y, 0);
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t i = 0; i < task->operand[INNER_X].rows; i++) sum += (double)x[i] * y[i];
    AT(INNER_SUM, 0) = (real)sum;
}

CRUX_CPU_FUNCTION(inner_backward_cpu) {
    const real slope = AT(INNER_D_SUM, 0), *x = &AT(INNER_X, 0), *y = &AT(INNER_Y, 0);
    real *d_x = &AT(INNER_D_X, 0), *d_y = &AT(INNER_D_Y, 0);
#pragma omp simd
    for (int64_t i = 0; i < task->operand[INNER_X].rows; i++) {
        d_x[i] = slope * y[i];
        d_y[i] = slope * x[i];
    }
}
