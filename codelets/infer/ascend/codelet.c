/* SPDX-License-Identifier: BSD-3-Clause */
/* The optimiser's step for a block of starts. */
#include "codelets/infer/host.h"

#include <crux/launch.h>

CRUX_CPU_DECLARE(infer_ascend_cpu);

static void run_on_device(const crux_task *task) {
    const struct ascent *a = task->args;
    const crux_view *operand = task->operand, z = operand[2];
    crux_launch(task, "ascend_points", z.columns, 1,
                CRUX_ARGS(ASCENT_ARGS(a), CRUX_INT(z.rows), CRUX_VIEW(operand[0]), CRUX_VIEW(operand[1]), CRUX_VIEW(z),
                          CRUX_VIEW(operand[3]), CRUX_VIEW(a->slot >= 0 ? operand[4] : z)));
}

static void submit_example(crux_sequence *sequence, crux_example *example, crux_type type) {
    (void)type;
    const crux_tile logp = example_block(example, 1, 17), gradient = example_block(example, 22, 17);
    const crux_tile z = example_block(example, 22, 17), state = example_block(example, CRUX_CLIMBER_ROWS(22), 17);
    crux_submit_ascend(sequence, &(crux_ascent){CRUX_ADABELIEF, 0.01, 1, 0}, logp, gradient, z, state, crux_no_tile);
    crux_submit_ascend(sequence, &(crux_ascent){CRUX_ADAM, 0.01, 2, 1}, logp, gradient, z, state,
                       example_block(example, 3, 17));
}

const crux_codelet infer_ascend_codelet = {
    .name = "ascend",
    .cpu = CRUX_CPU_TABLE(infer_ascend_cpu),
    .device = run_on_device,
    .kernels = &CRUX_KERNELS,
    .needs_float64 = true,
    .example = submit_example,
};

void crux_submit_ascend(crux_sequence *sequence, const crux_ascent *ascent, crux_tile logp, crux_tile gradient,
                        crux_tile z, crux_tile state, crux_tile history) {
    const int64_t d = crux_tile_rows(z), n = crux_tile_columns(z);
    if (!crux_require(sequence, &infer_ascend_codelet,
                      ascent->step >= 1 && is_block(logp, 1, n) && is_block(gradient, d, n) && is_block(z, d, n) &&
                          is_block(state, CRUX_CLIMBER_ROWS(d), n) &&
                          (!history.array || has_slot(history, ascent->slot, 1, n)),
                      "steps count from 1, and the tiles must be float64, for the same points, with room for the slot"))
        return;
    struct ascent args = ascent_constants(ascent, true);
    if (!history.array) args.slot = -1;
    crux_submit(sequence, &(crux_call){&infer_ascend_codelet, CRUX_FLOAT64, CRUX_CALL_ARGS(args),
                                       CRUX_OPERANDS({logp, CRUX_READ}, {gradient, CRUX_READ}, {z, CRUX_READ_WRITE},
                                                     {state, CRUX_READ_WRITE}, {history, CRUX_READ_WRITE}),
                                       40 * (double)(d * n)});
}
