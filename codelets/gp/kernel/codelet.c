/* SPDX-License-Identifier: BSD-3-Clause */
/* A tile of a kernel matrix. The operands are the two tiles of features, each row's own variance, and the result. */
#include "codelets/gp/kernel/launch.h"
#include "codelets/gp/kernel/patch.h"
#include "codelets/gp/program.h"

#include <crux/launch.h>

CRUX_CPU_DECLARE(gp_kernel_cpu);

static void launch(const crux_task *task, bool lower, crux_view table, crux_view a, crux_view b, crux_view k) {
    const struct gp_args *p = task->args;
    const int64_t patches = ((k.rows - 1) / PATCH_ROWS + 1) * ((k.columns - 1) / PATCH_COLUMNS + 1);
    crux_launch_from(task, &CRUX_KERNELS, p->one_stationary ? "stationary" : "general",
                     p->one_stationary ? patches : crux_groups(k.rows * k.columns), 1,
                     CRUX_ARGS(CRUX_INT(k.rows), CRUX_INT(k.columns), CRUX_INT(p->ops), CRUX_INT(lower),
                               CRUX_INT(lower && p->white), CRUX_VIEW(table), CRUX_VIEW(a), CRUX_VIEW(b),
                               CRUX_VIEW(k)));
}

void gp_launch_cross(const crux_task *task, crux_view table, crux_view a, crux_view b, crux_view k) {
    launch(task, false, table, a, b, k);
}

void gp_launch_lower(const crux_task *task, crux_view table, crux_view a, crux_view variance, crux_view k) {
    const struct gp_args *p = task->args;
    launch(task, true, table, a, a, k);
    crux_launch_from(task, &CRUX_KERNELS, "add_noise", crux_groups(k.rows), 1,
                     CRUX_ARGS(CRUX_INT(k.rows), CRUX_REAL(p->constant), CRUX_INT(variance.data != NULL),
                               CRUX_VIEW(variance.data ? variance : a), CRUX_VIEW(k)));
}

static void run_on_device(const crux_task *task) {
    const struct gp_args *p = task->args;
    const crux_view *in = task->operand;
    if (p->lower)
        gp_launch_lower(task, gp_upload(task), in[0], in[2], in[3]);
    else
        gp_launch_cross(task, gp_upload(task), in[0], in[1], in[3]);
}

static void submit_example(crux_sequence *sequence, crux_example *example, crux_type type) {
    const crux_gp_program *program = gp_example_program();
    const crux_tile a = gp_example_features(sequence, example, type, 70),
                    b = gp_example_features(sequence, example, type, 45);
    const crux_gp_noise noise = {true, 0.25, crux_example_tile(example, type, 70, 1, 0)};
    crux_submit_gp_kernel(sequence, program, a, b, crux_example_tile(example, type, 70, 45, 0));
    crux_submit_gp_kernel_lower(sequence, program, a, noise, crux_example_tile(example, type, 70, 70, 0));
    const crux_gp_program stationary = {1, 2, program->op, program->input};
    const crux_tile c = crux_example_tile(example, type, 70, 2, 0);
    crux_submit_gp_kernel(sequence, &stationary, c, c, crux_example_tile(example, type, 70, 70, 0));
}

const crux_codelet gp_kernel_codelet = {
    .name = "gp_kernel",
    .cpu = CRUX_CPU_TABLE(gp_kernel_cpu),
    .device = run_on_device,
    .kernels = &CRUX_KERNELS,
    .example = submit_example,
};

static void submit(crux_sequence *sequence, const crux_gp_program *program, crux_tile a, crux_tile b,
                   const crux_gp_noise *noise, crux_tile k) {
    const crux_type type = crux_tile_type(a);
    const crux_tile variance = noise ? noise->rows : crux_no_tile;
    const int64_t rows = crux_tile_rows(a), columns = noise ? rows : crux_tile_rows(b);
    if (!gp_require_program(sequence, &gp_kernel_codelet, program, a) ||
        !crux_require(sequence, &gp_kernel_codelet,
                      (noise || crux_tile_is(b, type, columns, crux_tile_columns(a))) &&
                          crux_tile_is(k, type, rows, columns) &&
                          (!variance.array || crux_tile_is(variance, type, rows, 1)),
                      "the features, the variances and the result must fit in type and shape"))
        return;
    struct gp_args args = {
        .lower = noise != NULL, .white = noise && noise->white, .constant = noise ? noise->constant : 0};
    const size_t size = gp_pack(&args, program, type);
    crux_submit(sequence,
                &(crux_call){&gp_kernel_codelet, type, &args, size,
                             CRUX_OPERANDS({a, CRUX_READ}, {b, CRUX_READ}, {variance, CRUX_READ}, {k, CRUX_WRITE}),
                             args.flops * (double)(rows * columns) / (noise ? 2 : 1)});
}

void crux_submit_gp_kernel(crux_sequence *sequence, const crux_gp_program *program, crux_tile a, crux_tile b,
                           crux_tile k) {
    submit(sequence, program, a, b, NULL, k);
}

void crux_submit_gp_kernel_lower(crux_sequence *sequence, const crux_gp_program *program, crux_tile a,
                                 crux_gp_noise noise, crux_tile k) {
    submit(sequence, program, a, crux_no_tile, &noise, k);
}
