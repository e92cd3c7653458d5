/* SPDX-License-Identifier: BSD-3-Clause */
/* Fills a tile from Philox. */
#include "codelets/vector/random/args.h"

#include <crux/launch.h>

CRUX_CPU_DECLARE(vector_random_cpu);

static void run_on_device(const crux_task *task) {
    const struct random_args *p = task->args;
    const crux_view x = task->operand[0],
                    table = crux_upload(task, CRUX_INT64, p->table, STRIDES_FIELDS * p->dimensions);
    crux_launch(task, "draw", crux_groups(x.rows * x.columns), 1,
                CRUX_ARGS(CRUX_INT(x.rows), CRUX_INT(x.columns), CRUX_INT(p->distribution == CRUX_NORMAL),
                          CRUX_INT((int64_t)p->seed), CRUX_INT((int64_t)p->stream), CRUX_INT(p->corner),
                          CRUX_INT(p->row_stride), CRUX_INT(p->dimensions), CRUX_VIEW(table), CRUX_VIEW(x)));
}

static void submit_example(crux_sequence *sequence, crux_example *example, crux_type type) {
    crux_submit_random(sequence, CRUX_UNIFORM, 1, 2, crux_example_tile(example, type, 70, 45, 0));
    crux_submit_random(sequence, CRUX_NORMAL, 3, 4, crux_example_tile(example, type, 70, 45, 0));
}

const crux_codelet vector_random_codelet = {
    .name = "random",
    .cpu = CRUX_CPU_TABLE(vector_random_cpu),
    .device = run_on_device,
    .kernels = &CRUX_KERNELS,
    .needs_float64 = true,
    .example = submit_example,
};

void crux_submit_random(crux_sequence *sequence, crux_distribution distribution, uint64_t seed, uint64_t stream,
                        crux_tile x) {
    if (!crux_require(sequence, &vector_random_codelet, crux_tile_is_real(x), "the tile must be real")) return;
    const crux_layout *layout = crux_array_layout(x.array);
    struct random_args args = {distribution, seed, stream, .row_stride = 1, .dimensions = layout->dimensions - 1};
    for (int d = layout->dimensions - 1; d > 0; d--) {
        int64_t *entry = &args.table[(ptrdiff_t)STRIDES_FIELDS * (d - 1)];
        entry[STRIDES_LENGTH] = crux_tile_length(x, d);
        entry[STRIDES_FROM] = args.row_stride;
        args.corner += crux_tile_start(x, d) * args.row_stride;
        args.row_stride *= layout->shape[d];
    }
    args.corner += crux_tile_start(x, 0) * args.row_stride;
    const double each = distribution == CRUX_NORMAL ? 150 : 70;
    crux_submit(sequence, &(crux_call){&vector_random_codelet, crux_tile_type(x), CRUX_CALL_ARGS(args),
                                       CRUX_OPERANDS({x, CRUX_WRITE}),
                                       each * (double)(crux_tile_rows(x) * crux_tile_columns(x))});
}
