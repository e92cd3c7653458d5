/* SPDX-License-Identifier: BSD-3-Clause */
/* Weighing, a block of rows at a time. */
#include "codelets/gp/sparse_rows.h"

#include <crux/device/maths.h>

CRUX_CPU_FUNCTION(gp_weigh_cpu) {
    const crux_view *in = task->operand, v = in[ROWS_V], sides = in[ROWS_SIDES], weighed = in[ROWS_OPERANDS];
    double logs = 0, trace = 0, *totals = in[ROWS_OPERANDS + 1].data;
    for (int64_t first = 0; first < v.rows; first += ROWS_BLOCK) {
        const int64_t n = v.rows - first < ROWS_BLOCK ? v.rows - first : ROWS_BLOCK;
        real d[ROWS_BLOCK], weight[ROWS_BLOCK], left[ROWS_BLOCK];
        gp_rows_noise(task, first, n, d);
#pragma omp simd
        for (int64_t i = 0; i < n; i++) {
            weight[i] = 1 / crux_sqrt(d[i]);
            left[i] = CRUX_VIEW_AT(real, in[ROWS_VARIANCES], first + i, 0);
        }
        for (int64_t j = 0; j < v.columns; j++) {
            real *restrict column = &CRUX_VIEW_AT(real, v, first, j);
#pragma omp simd
            for (int64_t i = 0; i < n; i++) {
                left[i] -= column[i] * column[i];
                column[i] *= weight[i];
            }
        }
        for (int64_t j = 0; j < sides.columns; j++) {
#pragma omp simd
            for (int64_t i = 0; i < n; i++)
                CRUX_VIEW_AT(real, weighed, first + i, j) = weight[i] * CRUX_VIEW_AT(real, sides, first + i, j);
        }
#pragma omp simd reduction(+ : logs, trace)
        for (int64_t i = 0; i < n; i++) {
            logs += crux_log(d[i]);
            trace += left[i] / d[i];
        }
    }
    totals[0] += logs;
    totals[1] += trace;
}
