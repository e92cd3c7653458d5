/* SPDX-License-Identifier: BSD-3-Clause */
/* y += alpha x. */
#include <crux/launch.h>
#include <crux/vector.h>

CRUX_CPU_DECLARE(vector_axpy_cpu);

static void run_on_device(const crux_task *task) {
    const crux_view y = task->operand[1];
    crux_launch(task, "axpy", crux_groups(y.rows * y.columns), 1,
                CRUX_ARGS(CRUX_INT(y.rows), CRUX_INT(y.columns), CRUX_REAL(*(const double *)task->args),
                          CRUX_VIEW(task->operand[0]), CRUX_VIEW(y)));
}

static void submit_example(crux_sequence *sequence, crux_example *example, crux_type type) {
    const crux_tile x = crux_example_tile(example, type, 70, 45, 0);
    crux_submit_axpy(sequence, -0.7, x, crux_example_tile(example, type, 70, 45, 0));
}

const crux_codelet vector_axpy_codelet = {
    .name = "axpy",
    .cpu = CRUX_CPU_TABLE(vector_axpy_cpu),
    .device = run_on_device,
    .kernels = &CRUX_KERNELS,
    .example = submit_example,
};

void crux_submit_axpy(crux_sequence *sequence, double alpha, crux_tile x, crux_tile y) {
    const int64_t rows = crux_tile_rows(y), columns = crux_tile_columns(y);
    if (!crux_require(sequence, &vector_axpy_codelet,
                      crux_tile_is_real(y) && crux_tile_is(x, crux_tile_type(y), rows, columns),
                      "x and y must be real, and of one type and shape"))
        return;
    crux_submit(sequence,
                &(crux_call){&vector_axpy_codelet, crux_tile_type(y), CRUX_CALL_ARGS(alpha),
                             CRUX_OPERANDS({x, CRUX_READ}, {y, CRUX_READ_WRITE}), 2.0 * (double)(rows * columns)});
}

void crux_submit_add(crux_sequence *sequence, crux_tile x, crux_tile y) { crux_submit_axpy(sequence, 1, x, y); }
