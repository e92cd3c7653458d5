/* SPDX-License-Identifier: BSD-3-Clause */
/* y += alpha x. */
#include <crux/codelet.h>
#include <crux/device/dialect.h>

CRUX_CPU_FUNCTION(vector_axpy_cpu) {
    const real alpha = (real) * (const double *)task->args;
    const crux_view x = task->operand[0], y = task->operand[1];
    for (int64_t j = 0; j < y.columns; j++) {
        const real *from = (const real *)x.data + j * x.ld;
        real *to = (real *)y.data + j * y.ld;
#pragma omp simd
        for (int64_t i = 0; i < y.rows; i++) to[i] += alpha * from[i];
    }
}
