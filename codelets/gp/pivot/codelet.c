/* SPDX-License-Identifier: BSD-3-Clause */
/* The pivoted Cholesky factor of a kernel matrix, a column at a time. A pivot carries all that other rows need of its
 * own, so that neither the host nor another rank has to look it up. */
#include "codelets/gp/pivot/args.h"

#include <crux/launch.h>

CRUX_CPU_DECLARE(gp_pivot_cpu);

static void step_on_device(const crux_task *task) {
    const struct pivot_args *p = task->args;
    const crux_view *in = task->operand, a = in[FEATURES];
    const int64_t count = a.columns + p->step, groups = crux_groups(a.rows);
    const crux_view own = crux_scratch(task, task->type, count + 1, 1), table = gp_upload(task);
    const crux_view offers = crux_scratch(task, CRUX_FLOAT64, groups, CRUX_GP_PIVOT_FEATURES);
    if (p->step >= 0) {
        const crux_view enough = crux_upload(task, CRUX_FLOAT64, &p->enough, 2);
        crux_launch(task, "unpack", crux_groups(count + 1), 1,
                    CRUX_ARGS(CRUX_INT(count), CRUX_VIEW(enough), CRUX_VIEW(in[PIVOT]), CRUX_VIEW(own)));
    }
    crux_launch(task, "eliminate", groups, 1,
                CRUX_ARGS(CRUX_INT(a.rows), CRUX_INT(p->first_row), CRUX_INT(a.columns), CRUX_INT(p->step),
                          CRUX_INT(p->program.ops), CRUX_VIEW(table), CRUX_VIEW(in[p->step >= 0 ? PIVOT : NEXT]),
                          CRUX_VIEW(own), CRUX_VIEW(a), CRUX_VIEW(in[LEFT]), CRUX_VIEW(in[FACTOR]), CRUX_VIEW(offers)));
    crux_launch(task, "offer_best", 1, 1,
                CRUX_ARGS(CRUX_INT(groups), CRUX_INT(p->first_row), CRUX_INT(a.columns), CRUX_INT(p->step),
                          CRUX_INT(in[NEXT].rows), CRUX_VIEW(own), CRUX_VIEW(a), CRUX_VIEW(offers),
                          CRUX_VIEW(in[FACTOR]), CRUX_VIEW(in[NEXT])));
}

static void run_on_device(const crux_task *task) {
    const crux_view *in = task->operand;
    if (task->operands == 2)
        crux_launch(task, "keep_better", 1, 1, CRUX_ARGS(CRUX_INT(in[1].rows), CRUX_VIEW(in[0]), CRUX_VIEW(in[1])));
    else
        step_on_device(task);
}

static void submit_example(crux_sequence *sequence, crux_example *example, crux_type type) {
    enum { ROWS = 300, RANK = 4 };
    const crux_gp_program *program = gp_example_program();
    const int64_t length = CRUX_GP_PIVOT_FEATURES + crux_gp_feature_count(program) + RANK;
    const crux_tile a = gp_example_features(sequence, example, type, ROWS);
    const crux_tile left = crux_example_tile(example, type, ROWS, 2, 0);
    const crux_tile l = crux_example_tile(example, type, ROWS, RANK, 0);
    crux_submit_gp_variance(sequence, program, a, left);
    crux_tile pivot[RANK + 2] = {crux_no_tile};
    for (int step = -1; step < RANK; step++) {
        pivot[step + 2] = crux_example_tile(example, CRUX_FLOAT64, length, 1, 0);
        crux_submit_gp_pivot(sequence, program, step, (crux_gp_enough){0}, pivot[step + 1], a, left, l,
                             pivot[step + 2]);
    }
    crux_submit_gp_better_pivot(sequence, pivot[2], pivot[3]);
}

const crux_codelet gp_pivot_codelet = {
    .name = "gp_pivot",
    .cpu = CRUX_CPU_TABLE(gp_pivot_cpu),
    .device = run_on_device,
    .kernels = &CRUX_KERNELS,
    .example = submit_example,
};

void crux_submit_gp_pivot(crux_sequence *sequence, const crux_gp_program *program, int64_t step, crux_gp_enough enough,
                          crux_tile pivot, crux_tile features, crux_tile left, crux_tile l, crux_tile next) {
    const crux_type type = crux_tile_type(features);
    const int64_t rows = crux_tile_rows(features), rank = crux_tile_columns(l);
    const int64_t length = crux_tile_rows(next);
    if (!gp_require_program(sequence, &gp_pivot_codelet, program, features) ||
        !crux_require(sequence, &gp_pivot_codelet,
                      step >= -1 && step < rank && crux_tile_is(l, type, rows, rank) &&
                          crux_tile_is(left, type, rows, crux_tile_columns(left)) &&
                          length >= CRUX_GP_PIVOT_FEATURES + crux_tile_columns(features) + rank &&
                          crux_tile_is(next, CRUX_FLOAT64, length, 1) &&
                          (step < 0 || crux_tile_is(pivot, CRUX_FLOAT64, length, 1)),
                      "the step must be a column of L, the rows must fit, and a pivot have room for a row of L"))
        return;
    struct pivot_args args = {.step = step, .first_row = crux_tile_start(features, 0), .enough = enough};
    gp_pack(&args.program, program, type);
    /* Steps of about one cost share a performance model. */
    const double each = args.program.flops + 64.0 * (double)((step + 31) >> 5);
    crux_submit(sequence, &(crux_call){&gp_pivot_codelet, type, CRUX_CALL_ARGS(args),
                                       CRUX_OPERANDS({pivot, CRUX_READ}, {features, CRUX_READ}, {left, CRUX_READ_WRITE},
                                                     {l, CRUX_READ_WRITE}, {next, CRUX_WRITE}),
                                       each * (double)rows});
}

void crux_submit_gp_better_pivot(crux_sequence *sequence, crux_tile from, crux_tile into) {
    const int64_t length = crux_tile_rows(into);
    if (crux_require(sequence, &gp_pivot_codelet,
                     length >= CRUX_GP_PIVOT_FEATURES && crux_tile_is(from, CRUX_FLOAT64, length, 1) &&
                         crux_tile_is(into, CRUX_FLOAT64, length, 1),
                     "the pivots must be float64 columns of one length"))
        crux_submit(sequence, &(crux_call){&gp_pivot_codelet, CRUX_FLOAT64, NULL, 0,
                                           CRUX_OPERANDS({from, CRUX_READ}, {into, CRUX_READ_WRITE}), (double)length});
}
