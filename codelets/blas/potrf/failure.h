/* SPDX-License-Identifier: BSD-3-Clause */
/* How a factorisation that failed says so, on any device. */
#ifndef CRUX_CODELETS_BLAS_POTRF_FAILURE_H
#define CRUX_CODELETS_BLAS_POTRF_FAILURE_H

#include <crux/codelet.h>
#include <inttypes.h>

/* `row` counts from 1 within the tile, and is 0 for success. */
static inline void potrf_report(const crux_task *task, int64_t row) {
    const int64_t *first_row = task->args;
    if (row > 0)
        crux_task_fail(task, CRUX_ERR_NOT_SPD, "the matrix is not positive definite at row %" PRId64, *first_row + row);
}

#endif
