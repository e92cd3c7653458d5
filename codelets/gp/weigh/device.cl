/* SPDX-License-Identifier: BSD-3-Clause */
/* Weighing: a work item a row, so that reads and writes coalesce. Each work group leaves its part of the totals. */
#include <crux/device/maths.h>

CRUX_KERNEL void weigh(int64_t count, int64_t columns, int64_t width, real noise, int64_t has_y_variance,
                       CRUX_MATRIX(const real, sides), CRUX_MATRIX(const real, variances),
                       CRUX_MATRIX(const real, y_variance), CRUX_MATRIX(real, v), CRUX_MATRIX(real, weighed),
                       CRUX_MATRIX(double, parts)) {
    CRUX_SHARED double work[CRUX_GROUP_SIZE];
    double logs = 0, trace = 0;
    CRUX_GRID_FOR (i, count) {
        const real d = noise + CRUX_AT(variances, i, 1) + (has_y_variance ? CRUX_AT(y_variance, i, 0) : 0);
        const real weight = 1 / crux_sqrt(d);
        real left = CRUX_AT(variances, i, 0);
        for (int64_t j = 0; j < columns; j++) {
            const real element = CRUX_AT(v, i, j);
            left -= element * element;
            CRUX_AT(v, i, j) = weight * element;
        }
        for (int64_t j = 0; j < width; j++) CRUX_AT(weighed, i, j) = weight * CRUX_AT(sides, i, j);
        logs += crux_log(d);
        trace += left / d;
    }
    logs = crux_group_total(work, logs);
    trace = crux_group_total(work, trace);
    if (CRUX_ITEM == 0) {
        CRUX_AT(parts, CRUX_GROUP_X, 0) = logs;
        CRUX_AT(parts, CRUX_GROUP_X, 1) = trace;
    }
}
