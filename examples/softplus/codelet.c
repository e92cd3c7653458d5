/* SPDX-License-Identifier: BSD-3-Clause */
/* The codelet: its implementations, an example to check them on, and the typed call that submits it. */
#include "softplus.h"

#include <crux/launch.h>

CRUX_CPU_DECLARE(softplus_cpu);

static void run_on_device(const crux_task *task) {
    const double *beta = task->args;
    const crux_view x = task->operand[0], y = task->operand[1];
    crux_launch(task, "softplus", crux_groups(y.rows * y.columns), 1,
                CRUX_ARGS(CRUX_INT(y.rows), CRUX_INT(y.columns), CRUX_REAL(*beta), CRUX_VIEW(x), CRUX_VIEW(y)));
}

static void submit_example(crux_sequence *sequence, crux_example *example, crux_type type) {
    const crux_tile x = crux_example_tile(example, type, 70, 45, 0);
    submit_softplus(sequence, 3, x, crux_example_tile(example, type, 70, 45, 0));
}

const crux_codelet softplus_codelet = {
    .name = "softplus",
    .cpu = CRUX_CPU_TABLE(softplus_cpu),
    .device = run_on_device,
    .kernels = &CRUX_KERNELS,
    .example = submit_example,
};

void submit_softplus(crux_sequence *sequence, double beta, crux_tile x, crux_tile y) {
    const crux_type type = crux_tile_type(y);
    const int64_t rows = crux_tile_rows(y), columns = crux_tile_columns(y);
    if (!crux_require(sequence, &softplus_codelet, crux_tile_is_real(y) && crux_tile_is(x, type, rows, columns),
                      "x and y must be real, and of one type and shape"))
        return;
    crux_submit(sequence,
                &(crux_call){&softplus_codelet, type, CRUX_CALL_ARGS(beta),
                             CRUX_OPERANDS({x, CRUX_READ}, {y, CRUX_WRITE}), 40.0 * (double)(rows * columns)});
}
