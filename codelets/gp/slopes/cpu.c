/* SPDX-License-Identifier: BSD-3-Clause */
/* The rows' slopes, a block of rows at a time. */
#include "codelets/gp/slopes/formula.h"
#include "codelets/gp/sparse_rows.h"

CRUX_CPU_FUNCTION(gp_slopes_cpu) {
    const crux_view *in = task->operand, *more = in + ROWS_OPERANDS;
    const crux_view v = in[ROWS_V], sides = in[ROWS_SIDES], u = more[2], slopes = more[4];
    const real *mix = more[0].data, *c = more[1].data;
    for (int64_t first = 0; first < v.rows; first += ROWS_BLOCK) {
        const int64_t n = v.rows - first < ROWS_BLOCK ? v.rows - first : ROWS_BLOCK;
        real weight[ROWS_BLOCK], left[ROWS_BLOCK], residual[ROWS_BLOCK] = {0};
        gp_rows_noise(task, first, n, weight);
#pragma omp simd
        for (int64_t i = 0; i < n; i++) {
            weight[i] = 1 / weight[i];
            left[i] = CRUX_VIEW_AT(real, in[ROWS_VARIANCES], first + i, 0);
        }
        for (int64_t j = 0; j < sides.columns; j++)
#pragma omp simd
            for (int64_t i = 0; i < n; i++) residual[i] += mix[j] * CRUX_VIEW_AT(real, sides, first + i, j);
        for (int64_t j = 0; j < v.columns; j++) {
            const real *restrict v_j = &CRUX_VIEW_AT(real, v, first, j), c_j = c[j];
            real *restrict u_j = &CRUX_VIEW_AT(real, u, first, j);
#pragma omp simd
            for (int64_t i = 0; i < n; i++) {
                residual[i] -= v_j[i] * c_j;
                left[i] -= v_j[i] * u_j[i];
                u_j[i] *= -weight[i];
            }
        }
        real *alpha = (real *)more[3].data + first;
#pragma omp simd
        for (int64_t i = 0; i < n; i++) {
            alpha[i] = weight[i] * residual[i];
            CRUX_VIEW_AT(real, slopes, first + i, 0) = gp_slope_by_variance(weight[i]);
            CRUX_VIEW_AT(real, slopes, first + i, 1) = gp_slope_by_noise(weight[i], alpha[i], left[i]);
        }
    }
}
