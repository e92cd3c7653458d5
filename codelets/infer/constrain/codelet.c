/* SPDX-License-Identifier: BSD-3-Clause */
/* Physical parameters from unconstrained ones. */
#include "codelets/infer/prior_example.h"

#include <crux/launch.h>
#include <crux/prior.h>

CRUX_CPU_DECLARE(infer_constrain_cpu);

static void run_on_device(const crux_task *task) {
    const crux_view table = task->operand[0], z = task->operand[1], x = task->operand[2];
    crux_launch(task, "constrain", crux_groups(z.rows * z.columns), 1,
                CRUX_ARGS(CRUX_INT(z.rows), CRUX_INT(z.columns), CRUX_VIEW(table), CRUX_VIEW(z), CRUX_VIEW(x)));
}

static void submit_example(crux_sequence *sequence, crux_example *example, crux_type type) {
    (void)type;
    const crux_tile table = example_priors(example, 22), z = example_block(example, 22, 17);
    crux_submit_constrain(sequence, table, z, example_block(example, 22, 17));
}

const crux_codelet infer_constrain_codelet = {
    .name = "constrain",
    .cpu = CRUX_CPU_TABLE(infer_constrain_cpu),
    .device = run_on_device,
    .kernels = &CRUX_KERNELS,
    .needs_float64 = true,
    .example = submit_example,
};

void crux_submit_constrain(crux_sequence *sequence, crux_tile table, crux_tile z, crux_tile x) {
    const int64_t d = crux_tile_rows(z), n = crux_tile_columns(z);
    if (!crux_require(sequence, &infer_constrain_codelet,
                      is_block(table, PRIOR_FIELDS, d) && is_block(z, d, n) && is_block(x, d, n),
                      "z and x must be float64, of one shape, with a row for each prior"))
        return;
    crux_submit(sequence,
                &(crux_call){&infer_constrain_codelet, CRUX_FLOAT64, NULL, 0,
                             CRUX_OPERANDS({table, CRUX_READ}, {z, CRUX_READ}, {x, CRUX_WRITE}), 50 * (double)(d * n)});
}
