/* SPDX-License-Identifier: BSD-3-Clause */
/* A diagonal matrix on a device. */
#include "codelets/cg/diagonal/formula.h"

/* A work item a row, so that its power is taken once. */
CRUX_KERNEL void scale(int64_t rows, int64_t columns, int64_t power, CRUX_MATRIX(const stored, d),
                       CRUX_MATRIX(const stored, x), CRUX_MATRIX(stored, y)) {
    CRUX_GRID_FOR (i, rows) {
        const stored factor = diagonal_power(power, CRUX_AT(d, i, 0));
        for (int64_t j = 0; j < columns; j++) CRUX_AT(y, i, j) = factor * CRUX_AT(x, i, j);
    }
}

/* One work group. */
CRUX_KERNEL void summarise(int64_t rows, CRUX_MATRIX(const stored, d), CRUX_MATRIX(double, summary)) {
    CRUX_SHARED double work[CRUX_GROUP_SIZE];
    double sum = 0, log_sum = 0, least = CRUX_AT(summary, CRUX_DIAGONAL_LEAST, 0);
    CRUX_LOCAL_FOR (i, rows) {
        const double value = CRUX_AT(d, i, 0);
        sum += value;
        log_sum += crux_log(value);
        least = value < least ? value : least;
    }
    sum = crux_group_total(work, sum);
    log_sum = crux_group_total(work, log_sum);
    CRUX_GLOBAL_BARRIER();
    work[CRUX_ITEM] = least;
    CRUX_BARRIER();
    if (CRUX_ITEM == 0) {
        for (int item = 1; item < CRUX_GROUP_SIZE; item++) least = work[item] < least ? work[item] : least;
        CRUX_AT(summary, CRUX_DIAGONAL_SUM, 0) += sum;
        CRUX_AT(summary, CRUX_DIAGONAL_LOG_SUM, 0) += log_sum;
        CRUX_AT(summary, CRUX_DIAGONAL_LEAST, 0) = least;
    }
}
