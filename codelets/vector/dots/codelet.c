/* SPDX-License-Identifier: BSD-3-Clause */
/* Products of columns, summed in float64: each column of X with each of Y, or only with its own. */
#include <crux/launch.h>
#include <crux/vector.h>

CRUX_CPU_DECLARE(vector_dots_cpu);
extern const crux_kernels codelets_vector_dots_device_kernels;

static void run_on_device(const crux_task *task) {
    const crux_view x = task->operand[0], out = task->operand[2];
    crux_launch(task, "dots", out.rows * out.columns, 1,
                CRUX_ARGS(CRUX_INT(x.rows), CRUX_INT(out.rows), CRUX_INT(out.columns), CRUX_INT(*(const bool *)task->args),
                          CRUX_VIEW(x), CRUX_VIEW(task->operand[1]), CRUX_VIEW(out)));
}

static void submit_example(crux_sequence *sequence, crux_example *example, crux_type type) {
    const crux_tile x = crux_example_tile(example, type, 300, 7, 0), y = crux_example_tile(example, type, 300, 2, 0);
    crux_submit_dots(sequence, x, y, crux_example_tile(example, CRUX_FLOAT64, 7, 2, 0));
    crux_submit_column_dots(sequence, x, x, crux_example_tile(example, CRUX_FLOAT64, 7, 1, 0));
}

const crux_codelet vector_dots_codelet = {
    .name = "dots",
    .cpu = CRUX_CPU_TABLE(vector_dots_cpu),
    .device = run_on_device,
    .kernels = &codelets_vector_dots_device_kernels,
    .example = submit_example,
};

static void submit(crux_sequence *sequence, bool paired, crux_tile x, crux_tile y, crux_tile out) {
    const int64_t rows = crux_tile_rows(x), m = crux_tile_columns(x), n = paired ? 1 : crux_tile_columns(y);
    if (!crux_require(sequence, &vector_dots_codelet,
                      crux_tile_is_real(x) && crux_tile_is(y, crux_tile_type(x), rows, paired ? m : n) &&
                          crux_tile_is(out, CRUX_FLOAT64, m, n),
                      "X and Y must fit in type and shape, and the result must be float64 with a row for each column of X"))
        return;
    crux_submit(sequence, &(crux_call){&vector_dots_codelet, crux_tile_type(x), CRUX_CALL_ARGS(paired),
                                       CRUX_OPERANDS({x, CRUX_READ}, {y, CRUX_READ}, {out, CRUX_READ_WRITE}),
                                       2.0 * (double)rows * (double)(m * n)});
}

void crux_submit_dots(crux_sequence *sequence, crux_tile x, crux_tile y, crux_tile out) { submit(sequence, false, x, y, out); }

void crux_submit_column_dots(crux_sequence *sequence, crux_tile x, crux_tile y, crux_tile out) {
    submit(sequence, true, x, y, out);
}
