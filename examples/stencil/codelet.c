/* SPDX-License-Identifier: BSD-3-Clause */
/* The two codelets. They need no typed call, since crux_tensor_custom() submits them. */
#include "stencil.h"

#include <crux/launch.h>

CRUX_CPU_DECLARE(stencil_cpu);
CRUX_CPU_DECLARE(stencil_backward_cpu);

static void launch(const crux_task *task, const char *kernel, int from, int to) {
    const struct stencil_tile t = stencil_tile_of(task);
    crux_launch(task, kernel, crux_groups(task->operand[to].rows), 1,
                CRUX_ARGS(CRUX_INT(t.rows), CRUX_INT(t.columns), CRUX_REAL(t.scale), CRUX_VIEW(task->operand[from]),
                          CRUX_VIEW(task->operand[to])));
}

static void forward_on_device(const crux_task *task) { launch(task, "stencil", STENCIL_U, STENCIL_Y); }
static void backward_on_device(const crux_task *task) { launch(task, "stencil_backward", STENCIL_D_Y, STENCIL_D_U); }

const crux_codelet stencil_codelet = {
    .name = "stencil",
    .cpu = CRUX_CPU_TABLE(stencil_cpu),
    .device = forward_on_device,
    .kernels = &CRUX_KERNELS,
};

const crux_codelet stencil_backward_codelet = {
    .name = "stencil_backward",
    .cpu = CRUX_CPU_TABLE(stencil_backward_cpu),
    .device = backward_on_device,
    .kernels = &CRUX_KERNELS,
};
