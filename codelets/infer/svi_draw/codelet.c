/* SPDX-License-Identifier: BSD-3-Clause */
/* Reparameterised draws of the variational Gaussian. */
#include "codelets/infer/host.h"
#include "codelets/infer/svi_draw/args.h"

#include <crux/launch.h>

CRUX_CPU_DECLARE(infer_svi_draw_cpu);

static void run_on_device(const crux_task *task) {
    const struct svi_draw_args *p = task->args;
    const crux_view *operand = task->operand, z = operand[2], u = crux_scratch(task, CRUX_FLOAT64, z.rows, z.columns);
    crux_launch(task, "draw_points", z.columns, 1,
                CRUX_ARGS(CRUX_INT((int64_t)p->seed), CRUX_INT((int64_t)p->stream), CRUX_INT(p->first),
                          CRUX_INT(z.rows), CRUX_VIEW(operand[0]), CRUX_VIEW(operand[1]), CRUX_VIEW(u), CRUX_VIEW(z),
                          CRUX_VIEW(operand[3])));
}

static void submit_example(crux_sequence *sequence, crux_example *example, crux_type type) {
    (void)type;
    const crux_tile frame = example_block(example, 22, 23), q = example_block(example, CRUX_SVI_PARAMETERS(22), 3);
    const crux_tile z = example_block(example, 22, 17), noise = example_block(example, 22, 17);
    crux_submit_svi_draw(sequence, 1, 2, 3, frame, q, z, noise);
}

const crux_codelet infer_svi_draw_codelet = {
    .name = "svi_draw",
    .cpu = CRUX_CPU_TABLE(infer_svi_draw_cpu),
    .device = run_on_device,
    .kernels = &CRUX_KERNELS,
    .needs_float64 = true,
    .example = submit_example,
};

void crux_submit_svi_draw(crux_sequence *sequence, uint64_t seed, uint64_t stream, int64_t first, crux_tile frame,
                          crux_tile q, crux_tile z, crux_tile noise) {
    const int64_t d = crux_tile_rows(z), n = crux_tile_columns(z);
    if (!crux_require(sequence, &infer_svi_draw_codelet,
                      is_gaussian(frame, d) && is_block(q, CRUX_SVI_PARAMETERS(d), 3) && is_block(z, d, n) &&
                          is_block(noise, d, n),
                      "the tiles must be float64, for one dimension and the same points"))
        return;
    const struct svi_draw_args args = {seed, stream, first};
    crux_submit(sequence,
                &(crux_call){&infer_svi_draw_codelet, CRUX_FLOAT64, CRUX_CALL_ARGS(args),
                             CRUX_OPERANDS({frame, CRUX_READ}, {q, CRUX_READ}, {z, CRUX_WRITE}, {noise, CRUX_WRITE}),
                             (double)((2 * d + 170) * d * n)});
}
