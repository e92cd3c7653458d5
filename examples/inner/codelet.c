/* SPDX-License-Identifier: BSD-3-Clause */
/* The two codelets. They need no typed call, since crux_tensor_custom() submits them. */
#include "inner.h"

#include <crux/launch.h>

enum { TERMS_OF_AN_ITEM = 16 };

CRUX_CPU_DECLARE(inner_cpu);
CRUX_CPU_DECLARE(inner_backward_cpu);

static void forward_on_device(const crux_task *task) {
    const crux_view *operand = task->operand;
    const int64_t count = operand[INNER_X].rows, shares = crux_groups(count / TERMS_OF_AN_ITEM + 1);
    const crux_view share = crux_scratch(task, CRUX_FLOAT64, shares, 1);
    crux_launch(task, "inner_shares", shares, 1,
                CRUX_ARGS(CRUX_INT(count), CRUX_VIEW(operand[INNER_X]), CRUX_VIEW(operand[INNER_Y]), CRUX_VIEW(share)));
    crux_launch(task, "inner_total", 1, 1,
                CRUX_ARGS(CRUX_INT(shares), CRUX_VIEW(share), CRUX_VIEW(operand[INNER_SUM])));
}

static void backward_on_device(const crux_task *task) {
    const crux_view *operand = task->operand;
    const int64_t count = operand[INNER_X].rows;
    crux_launch(task, "inner_backward", crux_groups(count), 1,
                CRUX_ARGS(CRUX_INT(count), CRUX_VIEW(operand[INNER_X]), CRUX_VIEW(operand[INNER_Y]),
                          CRUX_VIEW(operand[INNER_D_SUM]), CRUX_VIEW(operand[INNER_D_X]),
                          CRUX_VIEW(operand[INNER_D_Y])));
}

const crux_codelet inner_codelet = {
    .name = "inner",
    .cpu = CRUX_CPU_TABLE(inner_cpu),
    .device = forward_on_device,
    .kernels = &CRUX_KERNELS,
    .needs_float64 = true,
};

const crux_codelet inner_backward_codelet = {
    .name = "inner_backward",
    .cpu = CRUX_CPU_TABLE(inner_backward_cpu),
    .device = backward_on_device,
    .kernels = &CRUX_KERNELS,
};
