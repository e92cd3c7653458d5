/* SPDX-License-Identifier: BSD-3-Clause */
/* The vector updates of conjugate gradients. Their coefficients are read from the state, where it lies. */
#include "codelets/cg/vectors/args.h"

#include <crux/launch.h>
#include <crux/vector.h>

CRUX_CPU_DECLARE(cg_vectors_cpu);

static void sum_on_device(const crux_task *task) {
    enum { ROWS_AN_ITEM = 8 };
    const struct vectors_args *p = task->args;
    const crux_view *in = task->operand, sums = in[task->operands - 1];
    const int64_t rows = in[0].rows, groups = crux_groups((rows - 1) / ROWS_AN_ITEM + 1), has_x = in[1].data != NULL;
    const crux_view parts = crux_scratch(task, CRUX_FLOAT64, groups, CRUX_CG_SUMS * p->columns);
    if (p->job == VECTORS_DOTS)
        crux_launch(task, "dots", groups, p->columns,
                    CRUX_ARGS(CRUX_INT(rows), CRUX_VIEW(in[0]), CRUX_VIEW(in[1]), CRUX_VIEW(parts)));
    else
        crux_launch(task, "residual", groups, p->columns,
                    CRUX_ARGS(CRUX_INT(rows), CRUX_INT(has_x), CRUX_VIEW(in[0]), CRUX_VIEW(in[has_x ? 1 : 0]),
                              CRUX_VIEW(in[has_x ? 2 : 0]), CRUX_VIEW(in[3]), CRUX_VIEW(parts)));
    crux_launch(task, "total", CRUX_CG_SUMS, sums.columns,
                CRUX_ARGS(CRUX_INT(groups), CRUX_INT(p->job == VECTORS_DOTS ? CRUX_CG_BB : CRUX_CG_SUMS),
                          CRUX_INT(p->columns), CRUX_VIEW(parts), CRUX_VIEW(sums)));
}

static void run_on_device(const crux_task *task) {
    const struct vectors_args *p = task->args;
    const crux_view *in = task->operand;
    if (p->job == VECTORS_DIRECTION)
        crux_launch(task, "direction", crux_groups(in[1].rows), p->columns,
                    CRUX_ARGS(CRUX_INT(in[1].rows), CRUX_VIEW(in[0]), CRUX_VIEW(in[1]), CRUX_VIEW(in[2])));
    else if (p->job == VECTORS_ADVANCE)
        crux_launch(task, "advance", crux_groups(in[1].rows), p->columns,
                    CRUX_ARGS(CRUX_INT(in[1].rows), CRUX_VIEW(in[0]), CRUX_VIEW(in[1]), CRUX_VIEW(in[2]),
                              CRUX_VIEW(in[3]), CRUX_VIEW(in[4])));
    else
        sum_on_device(task);
}

/* One iteration from x = 0, with the identity for both A and P. */
static void submit_example(crux_sequence *sequence, crux_example *example, crux_type type) {
    enum { ROWS = 300, COLUMNS = 3 };
    const crux_tile b = crux_example_tile(example, type, ROWS, COLUMNS, 0);
    const crux_tile x = crux_example_tile(example, type, ROWS, COLUMNS, 0);
    const crux_tile r = crux_example_tile(example, type, ROWS, COLUMNS, 0);
    const crux_tile p = crux_example_tile(example, type, ROWS, COLUMNS, 0);
    const crux_tile sums = crux_example_tile(example, CRUX_FLOAT64, CRUX_CG_SUMS, COLUMNS, 0);
    const crux_tile state = crux_example_tile(example, CRUX_FLOAT64, CRUX_CG_FIELDS, COLUMNS, 0);
    crux_submit_fill(sequence, 0, state);
    crux_submit_cg_residual(sequence, b, crux_no_tile, crux_no_tile, r, sums);
    crux_submit_cg_dots(sequence, COLUMNS, r, b, sums);
    crux_submit_cg_turn(sequence, sums, state);
    crux_submit_cg_direction(sequence, state, r, p);
    crux_submit_cg_step(sequence, sums, state,
                        crux_example_tile(example, CRUX_FLOAT64, CRUX_CG_QUADRATURE, COLUMNS, 0));
    crux_submit_cg_advance(sequence, state, p, crux_example_tile(example, type, ROWS, COLUMNS, 0), x, r);
}

const crux_codelet cg_vectors_codelet = {
    .name = "cg_vectors",
    .cpu = CRUX_CPU_TABLE(cg_vectors_cpu),
    .device = run_on_device,
    .kernels = &CRUX_KERNELS,
    .example = submit_example,
};

/* `small` is the state or the sums, which has `fields` rows. All the other operands are vectors like `model`. */
static void submit(crux_sequence *sequence, struct vectors_args args, crux_tile model, int small, int64_t fields,
                   int operands, const crux_operand *operand) {
    const crux_type type = crux_tile_type(model);
    const int64_t rows = crux_tile_rows(model), columns = crux_tile_columns(model);
    const bool from_zero = args.job == VECTORS_RESIDUAL && !operand[1].tile.array && !operand[2].tile.array;
    bool fit = crux_tile_is_real(model) && args.columns >= 1 && args.columns <= columns;
    for (int i = 0; i < operands; i++)
        if (!from_zero || (i != 1 && i != 2))
            fit &= crux_tile_is(operand[i].tile, i == small ? CRUX_FLOAT64 : type, i == small ? fields : rows, columns);
    if (crux_require(sequence, &cg_vectors_codelet, fit,
                     "the vectors must be alike, and the state or the sums float64, with a column for each"))
        crux_submit(sequence, &(crux_call){&cg_vectors_codelet, type, CRUX_CALL_ARGS(args), operands, operand,
                                           (double)(operands * rows * args.columns)});
}

void crux_submit_cg_residual(crux_sequence *sequence, crux_tile b, crux_tile x, crux_tile q, crux_tile r,
                             crux_tile sums) {
    submit(sequence, (struct vectors_args){VECTORS_RESIDUAL, crux_tile_columns(b)}, b, 4, CRUX_CG_SUMS,
           CRUX_OPERANDS({b, CRUX_READ}, {x, CRUX_READ}, {q, CRUX_READ}, {r, CRUX_WRITE}, {sums, CRUX_WRITE}));
}

void crux_submit_cg_dots(crux_sequence *sequence, int64_t columns, crux_tile x, crux_tile y, crux_tile sums) {
    submit(sequence, (struct vectors_args){VECTORS_DOTS, columns}, x, 2, CRUX_CG_SUMS,
           CRUX_OPERANDS({x, CRUX_READ}, {y, CRUX_READ}, {sums, CRUX_WRITE}));
}

void crux_submit_cg_direction(crux_sequence *sequence, crux_tile state, crux_tile z, crux_tile p) {
    submit(sequence, (struct vectors_args){VECTORS_DIRECTION, crux_tile_columns(p)}, p, 0, CRUX_CG_FIELDS,
           CRUX_OPERANDS({state, CRUX_READ}, {z, CRUX_READ}, {p, CRUX_READ_WRITE}));
}

void crux_submit_cg_advance(crux_sequence *sequence, crux_tile state, crux_tile p, crux_tile q, crux_tile x,
                            crux_tile r) {
    submit(
        sequence, (struct vectors_args){VECTORS_ADVANCE, crux_tile_columns(p)}, p, 0, CRUX_CG_FIELDS,
        CRUX_OPERANDS({state, CRUX_READ}, {p, CRUX_READ}, {q, CRUX_READ}, {x, CRUX_READ_WRITE}, {r, CRUX_READ_WRITE}));
}
