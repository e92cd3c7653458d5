/* SPDX-License-Identifier: BSD-3-Clause */
/* A tile's part of the logarithm of a triangular determinant. */
#include <crux/launch.h>

CRUX_CPU_DECLARE(blas_log_diagonal_cpu);

static void run_on_device(const crux_task *task) {
    const crux_view l = task->operand[0];
    crux_launch(
        task, "log_diagonal", 1, 1,
        CRUX_ARGS(CRUX_INT(l.rows), CRUX_REAL(*(const double *)task->args), CRUX_VIEW(l), CRUX_VIEW(task->operand[1])));
}

static void submit_example(crux_sequence *sequence, crux_example *example, crux_type type) {
    const crux_tile l = crux_example_tile(example, type, 300, 300, 3);
    crux_submit_log_diagonal(sequence, l, 0, crux_example_tile(example, CRUX_FLOAT64, 1, 1, 0));
}

const crux_codelet blas_log_diagonal_codelet = {
    .name = "log_diagonal",
    .cpu = CRUX_CPU_TABLE(blas_log_diagonal_cpu),
    .device = run_on_device,
    .kernels = &CRUX_KERNELS,
    .example = submit_example,
};

void crux_submit_log_diagonal(crux_sequence *sequence, crux_tile l, double least, crux_tile sum) {
    if (!crux_require(sequence, &blas_log_diagonal_codelet,
                      crux_tile_is_real(l) && crux_tile_rows(l) == crux_tile_columns(l) &&
                          crux_tile_is(sum, CRUX_FLOAT64, 1, 1),
                      "L must be real and square, and the sum one float64"))
        return;
    crux_submit(sequence,
                &(crux_call){&blas_log_diagonal_codelet, crux_tile_type(l), CRUX_CALL_ARGS(least),
                             CRUX_OPERANDS({l, CRUX_READ}, {sum, CRUX_READ_WRITE}), 30.0 * (double)crux_tile_rows(l)});
}
