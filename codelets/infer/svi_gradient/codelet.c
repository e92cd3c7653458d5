/* SPDX-License-Identifier: BSD-3-Clause */
/* The ELBO and its gradient, summed over a block of draws. */
#include "codelets/infer/host.h"

#include <crux/launch.h>

CRUX_CPU_DECLARE(infer_svi_gradient_cpu);

static void run_on_device(const crux_task *task) {
    const crux_view *operand = task->operand, noise = operand[2], q = operand[4];
    const int64_t d = noise.rows, n = noise.columns;
    const crux_view terms = crux_scratch(task, CRUX_FLOAT64, d + 2, n);
    crux_launch(task, "find_terms", n, 1,
                CRUX_ARGS(CRUX_REAL(*(const double *)task->args), CRUX_INT(d), CRUX_VIEW(operand[0]),
                          CRUX_VIEW(operand[1]), CRUX_VIEW(noise), CRUX_VIEW(operand[3]), CRUX_VIEW(q),
                          CRUX_VIEW(terms)));
    crux_launch(
        task, "sum_terms", crux_groups((d + 2) * (d + 1)), 1,
        CRUX_ARGS(CRUX_INT(d), CRUX_INT(n), CRUX_VIEW(terms), CRUX_VIEW(noise), CRUX_VIEW(q), CRUX_VIEW(operand[5])));
}

static void submit_example(crux_sequence *sequence, crux_example *example, crux_type type) {
    (void)type;
    const crux_tile logp = example_block(example, 1, 17), gradient = example_block(example, 7, 17),
                    noise = example_block(example, 7, 17);
    const crux_tile frame = example_block(example, 7, 8), q = example_block(example, CRUX_SVI_PARAMETERS(7), 3);
    crux_submit_svi_gradient(sequence, 0.5, logp, gradient, noise, frame, q,
                             example_block(example, CRUX_SVI_SUMS(7), CRUX_SUM_PARTS));
}

const crux_codelet infer_svi_gradient_codelet = {
    .name = "svi_gradient",
    .cpu = CRUX_CPU_TABLE(infer_svi_gradient_cpu),
    .device = run_on_device,
    .kernels = &CRUX_KERNELS,
    .needs_float64 = true,
    .example = submit_example,
};

void crux_submit_svi_gradient(crux_sequence *sequence, double reference, crux_tile logp, crux_tile gradient,
                              crux_tile noise, crux_tile frame, crux_tile q, crux_tile sums) {
    const int64_t d = crux_tile_rows(noise), n = crux_tile_columns(noise);
    if (!crux_require(sequence, &infer_svi_gradient_codelet,
                      is_block(logp, 1, n) && is_block(gradient, d, n) && is_block(noise, d, n) &&
                          is_gaussian(frame, d) && is_block(q, CRUX_SVI_PARAMETERS(d), 3) &&
                          is_block(sums, CRUX_SVI_SUMS(d), CRUX_SUM_PARTS),
                      "the tiles must be float64, for one dimension and the same points"))
        return;
    crux_submit(sequence, &(crux_call){&infer_svi_gradient_codelet, CRUX_FLOAT64, CRUX_CALL_ARGS(reference),
                                       CRUX_OPERANDS({logp, CRUX_READ}, {gradient, CRUX_READ}, {noise, CRUX_READ},
                                                     {frame, CRUX_READ}, {q, CRUX_READ}, {sums, CRUX_READ_WRITE}),
                                       (double)((10 * d + 80) * d * n)});
}
