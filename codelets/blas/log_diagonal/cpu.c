/* SPDX-License-Identifier: BSD-3-Clause */
/* The sum of the logarithms on a diagonal. */
#include "codelets/blas/log_diagonal/formula.h"

#include <crux/codelet.h>

CRUX_CPU_FUNCTION(blas_log_diagonal_cpu) {
    const crux_view l = task->operand[0];
    const stored *first = l.data, least = (stored) * (const double *)task->args;
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t i = 0; i < l.rows; i++) sum += log_pivot(first[i * (l.ld + 1)], least);
    *(double *)task->operand[1].data += sum;
}
