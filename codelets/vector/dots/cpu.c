/* SPDX-License-Identifier: BSD-3-Clause */
/* Products of columns, summed in float64. */
#include "codelets/vector/dots/pairing.h"

#include <crux/codelet.h>
#include <crux/device/dialect.h>

/* Several vectors of sums, so that the additions need not wait for each other. */
enum { LANES = 16 };

static double dot(int64_t n, const real *x, const real *y) {
    double lane[LANES] = {0}, sum = 0;
    int64_t i = 0;
    for (; i + LANES <= n; i += LANES)
#pragma omp simd
        for (int k = 0; k < LANES; k++) lane[k] += (double)x[i + k] * (double)y[i + k];
    for (; i < n; i++) sum += (double)x[i] * (double)y[i];
    for (int k = 0; k < LANES; k++) sum += lane[k];
    return sum;
}

CRUX_CPU_FUNCTION(vector_dots_cpu) {
    const enum pairing pairing = *(const enum pairing *)task->args;
    const crux_view x = task->operand[0], y = task->operand[1], out = task->operand[2];
    for (int64_t i = 0; i < x.columns; i++)
        for (int64_t j = 0; j < out.columns; j++)
            ((double *)out.data)[pairing == ALL_IN_ONE ? 0 : i + j * out.ld] +=
                dot(x.rows, (const real *)x.data + i * x.ld,
                    (const real *)y.data + (pairing == EACH_WITH_EACH ? j : i) * y.ld);
}
