/* SPDX-License-Identifier: BSD-3-Clause */
/* Adding the priors to a log likelihood and its gradient. */
#include "codelets/infer/prior_example.h"

#include <crux/launch.h>
#include <crux/prior.h>
#include <crux/vector.h>

CRUX_CPU_DECLARE(infer_add_prior_cpu);

static void run_on_device(const crux_task *task) {
    const crux_view *operand = task->operand, points = operand[1];
    crux_launch(task, "add_priors", points.columns, 1,
                CRUX_ARGS(CRUX_INT(*(const int64_t *)task->args), CRUX_INT(points.rows), CRUX_VIEW(operand[0]),
                          CRUX_VIEW(points), CRUX_VIEW(operand[2]), CRUX_VIEW(operand[3])));
}

static void submit_example(crux_sequence *sequence, crux_example *example, crux_type type) {
    (void)type;
    const crux_tile table = example_priors(example, 22), points = example_block(example, 22, 17);
    const crux_tile logp = example_block(example, 1, 17), gradient = example_block(example, 22, 17);
    crux_submit_add_prior_in_z(sequence, table, points, logp, gradient);
    crux_submit_random(sequence, CRUX_UNIFORM, 1, 2, points);
    crux_submit_add_prior_in_x(sequence, table, points, logp, gradient);
}

const crux_codelet infer_add_prior_codelet = {
    .name = "add_prior",
    .cpu = CRUX_CPU_TABLE(infer_add_prior_cpu),
    .device = run_on_device,
    .kernels = &CRUX_KERNELS,
    .needs_float64 = true,
    .example = submit_example,
};

static void submit(crux_sequence *sequence, int64_t in_z, crux_tile table, crux_tile points, crux_tile logp,
                   crux_tile gradient) {
    const int64_t d = crux_tile_rows(points), n = crux_tile_columns(points);
    if (!crux_require(sequence, &infer_add_prior_codelet,
                      is_block(table, PRIOR_FIELDS, d) && is_block(points, d, n) && is_block(logp, 1, n) &&
                          is_block(gradient, d, n),
                      "the points and gradients must be float64 with a row for each prior, and logp one row as long"))
        return;
    crux_submit(sequence, &(crux_call){&infer_add_prior_codelet, CRUX_FLOAT64, CRUX_CALL_ARGS(in_z),
                                       CRUX_OPERANDS({table, CRUX_READ}, {points, CRUX_READ}, {logp, CRUX_READ_WRITE},
                                                     {gradient, CRUX_READ_WRITE}),
                                       150 * (double)(d * n)});
}

void crux_submit_add_prior_in_z(crux_sequence *sequence, crux_tile table, crux_tile z, crux_tile logp,
                                crux_tile gradient) {
    submit(sequence, 1, table, z, logp, gradient);
}

void crux_submit_add_prior_in_x(crux_sequence *sequence, crux_tile table, crux_tile x, crux_tile logp,
                                crux_tile gradient) {
    submit(sequence, 0, table, x, logp, gradient);
}
