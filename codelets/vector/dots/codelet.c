/* SPDX-License-Identifier: BSD-3-Clause */
/* Products of columns, summed in float64: each column of X with each of Y, or only with its own. */
#include "codelets/vector/dots/pairing.h"

#include <crux/launch.h>
#include <crux/vector.h>

CRUX_CPU_DECLARE(vector_dots_cpu);

static void run_on_device(const crux_task *task) {
    enum { GROUPS_WANTED = 1024, ROWS_A_CHUNK = 16 * CRUX_GROUP_SIZE };
    const enum pairing pairing = *(const enum pairing *)task->args;
    const crux_view x = task->operand[0], out = task->operand[2];
    const int64_t products = x.columns * out.columns;
    const int64_t wanted = GROUPS_WANTED / (products + 1) + 1, most = (x.rows - 1) / ROWS_A_CHUNK + 1;
    const int64_t chunks = wanted < most ? wanted : most;
    const bool adds = chunks == 1 && pairing != ALL_IN_ONE;
    const crux_view parts = adds ? out : crux_scratch(task, CRUX_FLOAT64, chunks, products);
    crux_launch(task, "dots", products, chunks,
                CRUX_ARGS(CRUX_INT(x.rows), CRUX_INT(chunks), CRUX_INT(x.columns), CRUX_INT(out.columns),
                          CRUX_INT(pairing), CRUX_INT(adds), CRUX_VIEW(x), CRUX_VIEW(task->operand[1]),
                          CRUX_VIEW(parts)));
    if (!adds)
        crux_launch(task, "add_up", out.rows * out.columns, 1,
                    CRUX_ARGS(CRUX_INT(pairing == ALL_IN_ONE ? chunks * products : chunks), CRUX_INT(out.rows),
                              CRUX_INT(out.columns), CRUX_VIEW(parts), CRUX_VIEW(out)));
}

static void submit_example(crux_sequence *sequence, crux_example *example, crux_type type) {
    const crux_tile x = crux_example_tile(example, type, 300, 7, 0), y = crux_example_tile(example, type, 300, 2, 0);
    crux_submit_dots(sequence, x, y, crux_example_tile(example, CRUX_FLOAT64, 7, 2, 0));
    crux_submit_column_dots(sequence, x, x, crux_example_tile(example, CRUX_FLOAT64, 7, 1, 0));
    crux_submit_dot(sequence, y, y, crux_example_tile(example, CRUX_FLOAT64, 1, 1, 0));
}

const crux_codelet vector_dots_codelet = {
    .name = "dots",
    .cpu = CRUX_CPU_TABLE(vector_dots_cpu),
    .device = run_on_device,
    .kernels = &CRUX_KERNELS,
    .example = submit_example,
};

static void submit(crux_sequence *sequence, enum pairing pairing, crux_tile x, crux_tile y, crux_tile out) {
    const bool paired = pairing != EACH_WITH_EACH;
    const int64_t rows = crux_tile_rows(x), m = crux_tile_columns(x), n = paired ? 1 : crux_tile_columns(y);
    if (!crux_require(sequence, &vector_dots_codelet,
                      crux_tile_is_real(x) && crux_tile_is(y, crux_tile_type(x), rows, paired ? m : n) &&
                          crux_tile_is(out, CRUX_FLOAT64, pairing == ALL_IN_ONE ? 1 : m, n),
                      "X and Y must fit in type and shape, and the result must be float64 and fit them"))
        return;
    crux_submit(sequence, &(crux_call){&vector_dots_codelet, crux_tile_type(x), CRUX_CALL_ARGS(pairing),
                                       CRUX_OPERANDS({x, CRUX_READ}, {y, CRUX_READ}, {out, CRUX_READ_WRITE}),
                                       2.0 * (double)rows * (double)(m * n)});
}

void crux_submit_dots(crux_sequence *sequence, crux_tile x, crux_tile y, crux_tile out) {
    submit(sequence, EACH_WITH_EACH, x, y, out);
}

void crux_submit_column_dots(crux_sequence *sequence, crux_tile x, crux_tile y, crux_tile out) {
    submit(sequence, EACH_WITH_ITS_OWN, x, y, out);
}

void crux_submit_dot(crux_sequence *sequence, crux_tile x, crux_tile y, crux_tile out) {
    submit(sequence, ALL_IN_ONE, x, y, out);
}
