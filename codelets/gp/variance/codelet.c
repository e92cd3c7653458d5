/* SPDX-License-Identifier: BSD-3-Clause */
/* The prior variance of each row, and what `white` adds to it. */
#include "codelets/gp/program.h"

#include <crux/launch.h>

CRUX_CPU_DECLARE(gp_variance_cpu);

static void run_on_device(const crux_task *task) {
    const struct gp_args *p = task->args;
    const crux_view a = task->operand[0], table = gp_upload(task);
    crux_launch(
        task, "variance", crux_groups(a.rows), 1,
        CRUX_ARGS(CRUX_INT(a.rows), CRUX_INT(p->ops), CRUX_VIEW(table), CRUX_VIEW(a), CRUX_VIEW(task->operand[1])));
}

static void submit_example(crux_sequence *sequence, crux_example *example, crux_type type) {
    const crux_tile a = gp_example_features(sequence, example, type, 300);
    crux_submit_gp_variance(sequence, gp_example_program(), a, crux_example_tile(example, type, 300, 2, 0));
}

const crux_codelet gp_variance_codelet = {
    .name = "gp_variance",
    .cpu = CRUX_CPU_TABLE(gp_variance_cpu),
    .device = run_on_device,
    .kernels = &CRUX_KERNELS,
    .example = submit_example,
};

void crux_submit_gp_variance(crux_sequence *sequence, const crux_gp_program *program, crux_tile a, crux_tile out) {
    const crux_type type = crux_tile_type(a);
    if (!gp_require_program(sequence, &gp_variance_codelet, program, a) ||
        !crux_require(sequence, &gp_variance_codelet, crux_tile_is(out, type, crux_tile_rows(a), 2),
                      "the result must have the features' type and rows, and two columns"))
        return;
    struct gp_args args = {0};
    const size_t size = gp_pack(&args, program, type);
    crux_submit(sequence,
                &(crux_call){&gp_variance_codelet, type, &args, size, CRUX_OPERANDS({a, CRUX_READ}, {out, CRUX_WRITE}),
                             args.flops * (double)crux_tile_rows(a)});
}
