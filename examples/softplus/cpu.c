/* SPDX-License-Identifier: BSD-3-Clause */
/* The loop for a core. It is compiled for each instruction set and precision, and the widest is chosen at run time. */
#include "formula.h"

#include <crux/codelet.h>

CRUX_CPU_FUNCTION(softplus_cpu) {
    const real beta = (real) * (const double *)task->args;
    const crux_view x = task->operand[0], y = task->operand[1];
    for (int64_t j = 0; j < y.columns; j++) {
#pragma omp simd
        for (int64_t i = 0; i < y.rows; i++)
            CRUX_VIEW_AT(real, y, i, j) = softplus_of(beta, CRUX_VIEW_AT(real, x, i, j));
    }
}
