/* SPDX-License-Identifier: BSD-3-Clause */
/* The optimiser's step for the variational Gaussian. */
#include "codelets/infer/host.h"
#include "codelets/infer/svi_step/args.h"

#include <crux/launch.h>
#include <crux/vector.h>

CRUX_CPU_DECLARE(infer_svi_step_cpu);

static void run_on_device(const crux_task *task) {
    const struct svi_step_args *p = task->args;
    const crux_view q = task->operand[0], sums = task->operand[1], history = task->operand[2];
    crux_launch(task, "step_q", 1, 1,
                CRUX_ARGS(ASCENT_ARGS(&p->ascent), CRUX_INT(p->dimension), CRUX_INT(p->draws), CRUX_VIEW(q),
                          CRUX_VIEW(sums), CRUX_VIEW(p->ascent.slot >= 0 ? history : q)));
}

static void submit_example(crux_sequence *sequence, crux_example *example, crux_type type) {
    (void)type;
    const crux_tile q = example_block(example, CRUX_SVI_PARAMETERS(22), 3),
                    sums = example_block(example, CRUX_SVI_SUMS(22), CRUX_SUM_PARTS),
                    history = example_block(example, 3, 1);
    for (int64_t step = 1; step <= 3; step++) {
        crux_submit_random(sequence, CRUX_UNIFORM, 1, step, sums);
        crux_submit_svi_step(sequence, &(crux_ascent){CRUX_ADABELIEF, 0.01, step, step - 1}, 22, step == 3 ? 16 : 1, q,
                             sums, history);
    }
}

const crux_codelet infer_svi_step_codelet = {
    .name = "svi_step",
    .cpu = CRUX_CPU_TABLE(infer_svi_step_cpu),
    .device = run_on_device,
    .kernels = &CRUX_KERNELS,
    .needs_float64 = true,
    .example = submit_example,
};

void crux_submit_svi_step(crux_sequence *sequence, const crux_ascent *ascent, int64_t dimension, int64_t draws,
                          crux_tile q, crux_tile sums, crux_tile history) {
    if (!crux_require(sequence, &infer_svi_step_codelet,
                      ascent->step >= 1 && dimension >= 1 && is_block(q, CRUX_SVI_PARAMETERS(dimension), 3) &&
                          is_block(sums, CRUX_SVI_SUMS(dimension), CRUX_SUM_PARTS) &&
                          (!history.array || has_slot(history, ascent->slot, 1, 1)),
                      "steps count from 1, and the tiles must be float64, for the dimension, with room for the slot"))
        return;
    struct svi_step_args args = {ascent_constants(ascent, false), dimension, draws};
    if (!history.array) args.ascent.slot = -1;
    crux_submit(sequence,
                &(crux_call){&infer_svi_step_codelet, CRUX_FLOAT64, CRUX_CALL_ARGS(args),
                             CRUX_OPERANDS({q, CRUX_READ_WRITE}, {sums, CRUX_READ_WRITE}, {history, CRUX_READ_WRITE}),
                             50 * (double)crux_tile_rows(q)});
}
