/* SPDX-License-Identifier: BSD-3-Clause */
/* The sort that the codelets on points share. */
#ifndef CRUX_CODELETS_TENSOR_NEIGHBOURS_SORT_H
#define CRUX_CODELETS_TENSOR_NEIGHBOURS_SORT_H

#include <crux/codelet.h>

/* Launches the kernels that sort a column of int64 on the task's device. */
void tensor_launch_sort(const crux_task *task, crux_view keys);

#endif
