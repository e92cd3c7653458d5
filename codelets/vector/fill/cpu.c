/* SPDX-License-Identifier: BSD-3-Clause */
/* Filling a tile. */
#include <crux/codelet.h>
#include <crux/device/dialect.h>

CRUX_CPU_FUNCTION(vector_fill_cpu) {
    const real value = (real) * (const double *)task->args;
    const crux_view x = task->operand[0];
    for (int64_t j = 0; j < x.columns; j++) {
        real *column = (real *)x.data + j * x.ld;
#pragma omp simd
        for (int64_t i = 0; i < x.rows; i++) column[i] = value;
    }
}
