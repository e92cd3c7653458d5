/* SPDX-License-Identifier: BSD-3-Clause */
/* Points drawn from their priors. */
#include "codelets/infer/prior_draw/args.h"
#include "codelets/infer/prior_example.h"

#include <crux/launch.h>
#include <crux/prior.h>

CRUX_CPU_DECLARE(infer_prior_draw_cpu);

static void run_on_device(const crux_task *task) {
    const struct prior_draw_args *p = task->args;
    const crux_view table = task->operand[0], x = task->operand[1];
    crux_launch(task, "prior_draw", crux_groups(x.rows * x.columns), 1,
                CRUX_ARGS(CRUX_INT(x.rows), CRUX_INT(x.columns), CRUX_INT((int64_t)p->seed),
                          CRUX_INT((int64_t)p->stream), CRUX_INT(p->first), CRUX_VIEW(table), CRUX_VIEW(x)));
}

static void submit_example(crux_sequence *sequence, crux_example *example, crux_type type) {
    (void)type;
    const crux_tile table = example_priors(example, 22);
    crux_submit_prior_draw(sequence, 1, 2, 3, table, example_block(example, 22, 17));
}

const crux_codelet infer_prior_draw_codelet = {
    .name = "prior_draw",
    .cpu = CRUX_CPU_TABLE(infer_prior_draw_cpu),
    .device = run_on_device,
    .kernels = &CRUX_KERNELS,
    .needs_float64 = true,
    .example = submit_example,
};

void crux_submit_prior_draw(crux_sequence *sequence, uint64_t seed, uint64_t stream, int64_t first, crux_tile table,
                            crux_tile x) {
    const int64_t d = crux_tile_rows(x), n = crux_tile_columns(x);
    if (!crux_require(sequence, &infer_prior_draw_codelet, is_block(table, PRIOR_FIELDS, d) && is_block(x, d, n),
                      "x must be float64, with a row for each prior"))
        return;
    const struct prior_draw_args args = {seed, stream, first};
    crux_submit(sequence, &(crux_call){&infer_prior_draw_codelet, CRUX_FLOAT64, CRUX_CALL_ARGS(args),
                                       CRUX_OPERANDS({table, CRUX_READ}, {x, CRUX_WRITE}), 1000 * (double)(d * n)});
}
