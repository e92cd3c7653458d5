/* SPDX-License-Identifier: BSD-3-Clause */
/* The sort that the codelets on points share. */
#ifndef CRUX_CODELETS_TENSOR_NEIGHBOURS_SORT_H
#define CRUX_CODELETS_TENSOR_NEIGHBOURS_SORT_H

#include <crux/launch.h>

extern const crux_kernels codelets_tensor_neighbours_device_kernels;

static inline void tensor_launch_sort_stage(const crux_task *task, crux_view keys, int64_t partner) {
    crux_launch_from(task, &codelets_tensor_neighbours_device_kernels, "sort_stage", crux_groups(keys.rows), 1,
                     CRUX_ARGS(CRUX_INT(keys.rows), CRUX_INT(partner), CRUX_VIEW(keys)));
}

/* Launches the kernels that sort a column of int64 on the task's device. */
static inline void tensor_launch_sort(const crux_task *task, crux_view keys) {
    for (int64_t run = 1; run < keys.rows; run *= 2) {
        tensor_launch_sort_stage(task, keys, 2 * run - 1);
        for (int64_t step = run / 2; step > 0; step /= 2) tensor_launch_sort_stage(task, keys, step);
    }
}

#endif
