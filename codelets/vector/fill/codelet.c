/* SPDX-License-Identifier: BSD-3-Clause */
/* Sets every element of a tile. */
#include <crux/launch.h>
#include <crux/vector.h>

CRUX_CPU_DECLARE(vector_fill_cpu);

static void run_on_device(const crux_task *task) {
    const crux_view x = task->operand[0];
    crux_launch(task, "fill", crux_groups(x.rows * x.columns), 1,
                CRUX_ARGS(CRUX_INT(x.rows), CRUX_INT(x.columns), CRUX_REAL(*(const double *)task->args), CRUX_VIEW(x)));
}

static void submit_example(crux_sequence *sequence, crux_example *example, crux_type type) {
    crux_submit_fill(sequence, 0.3, crux_example_tile(example, type, 70, 45, 0));
}

const crux_codelet vector_fill_codelet = {
    .name = "fill",
    .cpu = CRUX_CPU_TABLE(vector_fill_cpu),
    .device = run_on_device,
    .kernels = &CRUX_KERNELS,
    .example = submit_example,
};

void crux_submit_fill(crux_sequence *sequence, double value, crux_tile x) {
    if (!crux_require(sequence, &vector_fill_codelet, crux_tile_is_real(x), "the tile must be real")) return;
    crux_submit(sequence,
                &(crux_call){&vector_fill_codelet, crux_tile_type(x), CRUX_CALL_ARGS(value),
                             CRUX_OPERANDS({x, CRUX_WRITE}), (double)(crux_tile_rows(x) * crux_tile_columns(x))});
}
