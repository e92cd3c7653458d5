/* SPDX-License-Identifier: BSD-3-Clause */
/* The rows' slopes: a work item a row, so that reads and writes coalesce. */
#include "codelets/gp/slopes/formula.h"

CRUX_KERNEL void row_slopes(int64_t count, int64_t columns, int64_t width, real noise, int64_t has_y_variance,
                            CRUX_MATRIX(const real, sides), CRUX_MATRIX(const real, variances),
                            CRUX_MATRIX(const real, y_variance), CRUX_MATRIX(const real, v),
                            CRUX_MATRIX(const real, mix), CRUX_MATRIX(const real, c), CRUX_MATRIX(real, u),
                            CRUX_MATRIX(real, alpha), CRUX_MATRIX(real, slopes)) {
    CRUX_GRID_FOR (i, count) {
        const real weight = 1 / (noise + CRUX_AT(variances, i, 1) + (has_y_variance ? CRUX_AT(y_variance, i, 0) : 0));
        real left = CRUX_AT(variances, i, 0), residual = 0;
        for (int64_t j = 0; j < width; j++) residual += CRUX_AT(mix, j, 0) * CRUX_AT(sides, i, j);
        for (int64_t j = 0; j < columns; j++) {
            const real v_ij = CRUX_AT(v, i, j), u_ij = CRUX_AT(u, i, j);
            residual -= v_ij * CRUX_AT(c, j, 0);
            left -= v_ij * u_ij;
            CRUX_AT(u, i, j) = -weight * u_ij;
        }
        CRUX_AT(alpha, i, 0) = weight * residual;
        CRUX_AT(slopes, i, 0) = gp_slope_by_variance(weight);
        CRUX_AT(slopes, i, 1) = gp_slope_by_noise(weight, weight * residual, left);
    }
}
