/* SPDX-License-Identifier: BSD-3-Clause */
/* The better of two picks of farthest-point sampling. */
#include <crux/gp_sparse_codelets.h>
#include <crux/launch.h>

CRUX_CPU_DECLARE(gp_farther_cpu);

static void run_on_device(const crux_task *task) {
    const crux_view from = task->operand[0];
    crux_launch(task, "farther", 1, 1, CRUX_ARGS(CRUX_INT(from.rows), CRUX_VIEW(from), CRUX_VIEW(task->operand[1])));
}

static void submit_example(crux_sequence *sequence, crux_example *example, crux_type type) {
    (void)type;
    const crux_tile from = crux_example_tile(example, CRUX_FLOAT64, 7, 1, 2);
    const crux_tile into = crux_example_tile(example, CRUX_FLOAT64, 7, 1, 2);
    crux_submit_gp_farther(sequence, from, into);
    crux_submit_gp_farther(sequence, into, from); /* One of the two copies. */
}

const crux_codelet gp_farther_codelet = {
    .name = "gp_farther",
    .cpu = CRUX_CPU_TABLE(gp_farther_cpu),
    .device = run_on_device,
    .kernels = &CRUX_KERNELS,
    .example = submit_example,
};

void crux_submit_gp_farther(crux_sequence *sequence, crux_tile from, crux_tile into) {
    const int64_t rows = crux_tile_rows(into);
    if (!crux_require(sequence, &gp_farther_codelet,
                      rows > CRUX_GP_PICK_X && crux_tile_is(from, CRUX_FLOAT64, rows, 1) &&
                          crux_tile_is(into, CRUX_FLOAT64, rows, 1),
                      "the picks must be float64 columns of one length"))
        return;
    crux_submit(sequence, &(crux_call){&gp_farther_codelet, CRUX_FLOAT64, NULL, 0,
                                       CRUX_OPERANDS({from, CRUX_READ}, {into, CRUX_READ_WRITE}), (double)rows});
}
