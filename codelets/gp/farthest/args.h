/* SPDX-License-Identifier: BSD-3-Clause */
/* The arguments and operands of `gp_farthest`. */
#ifndef CRUX_CODELETS_GP_FARTHEST_ARGS_H
#define CRUX_CODELETS_GP_FARTHEST_ARGS_H

#include <crux/codelet.h>

struct farthest_args {
    int64_t first_row, nearest;
};

enum { FARTHEST_X, FARTHEST_SCALES, FARTHEST_PREVIOUS, FARTHEST_DISTANCE, FARTHEST_PICKS };

/* The pick before number `step` of the task. */
static inline crux_view farthest_previous(const crux_task *task, int64_t step) {
    const crux_view from = task->operand[step > 0 ? FARTHEST_PICKS : FARTHEST_PREVIOUS];
    return crux_view_block(from, 0, (step > 0 ? step : from.columns) - 1, from.rows, 1);
}

#endif
