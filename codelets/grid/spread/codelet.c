/* SPDX-License-Identifier: BSD-3-Clause */
/* From the points to the nodes. The operands are x, the first nodes, the weights, the order and the field. */
#include "codelets/grid/args.h"
#include "codelets/grid/spread/team.h"

#include <crux/launch.h>

CRUX_CPU_DECLARE(grid_spread_cpu);

static void run_on_device(const crux_task *task) {
    const struct grid_args *p = task->args;
    const crux_view x = task->operand[0], weights = task->operand[2], order = task->operand[3],
                    field = task->operand[4];
    const crux_view sorted = crux_scratch(task, task->type, x.rows, x.columns + 4 * p->cubic);
    const crux_view starts = crux_scratch(task, CRUX_INT32, field.rows + 1, 1);
    int64_t team = 1; /* As many as a node has points, on average. */
    while (team < CRUX_GROUP_SIZE && team * field.rows < x.rows) team *= 2;
    crux_launch(task, "arrange", crux_groups(x.rows), sorted.columns,
                CRUX_ARGS(CRUX_INT(x.rows), CRUX_INT(x.columns), CRUX_VIEW(order), CRUX_VIEW(x),
                          CRUX_VIEW(weights.data ? weights : x), CRUX_VIEW(sorted)));
    crux_launch(task, "find_starts", crux_groups(starts.rows), 1,
                CRUX_ARGS(CRUX_INT(x.rows), CRUX_INT(field.rows), CRUX_VIEW(order), CRUX_VIEW(starts)));
    crux_launch(task, "spread", crux_groups(field.rows * team), (x.columns - 1) / SPREAD_COLUMNS + 1,
                CRUX_ARGS(CRUX_INT(field.rows), CRUX_INT(x.columns), CRUX_INT((int64_t)p->columns), CRUX_INT(p->adds),
                          CRUX_INT(team), GRID_STRIDE_ARGS(p), CRUX_VIEW(starts), CRUX_VIEW(sorted), CRUX_VIEW(field)));
}

static void submit_example(crux_sequence *sequence, crux_example *example, crux_type type) {
    enum { POINTS = 300, COLUMNS = 5 };
    const crux_stencil stencil = grid_example_stencil(sequence, example, type, POINTS);
    const crux_tile x = crux_example_tile(example, type, POINTS, COLUMNS, 0);
    crux_submit_grid_spread(sequence, grid_example(), stencil, CRUX_ALL_COLUMNS, true, x,
                            crux_example_tile(example, type, crux_grid_nodes(grid_example()), COLUMNS, 0));
}

const crux_codelet grid_spread_codelet = {
    .name = "grid_spread",
    .cpu = CRUX_CPU_TABLE(grid_spread_cpu),
    .device = run_on_device,
    .kernels = &CRUX_KERNELS,
    .example = submit_example,
};

void crux_submit_grid_spread(crux_sequence *sequence, const crux_grid *grid, crux_stencil stencil, crux_columns columns,
                             bool adds, crux_tile x, crux_tile field) {
    const int64_t rows = crux_tile_rows(x);
    if (!grid_require_stencil(sequence, &grid_spread_codelet, grid, stencil, x, field) ||
        !crux_require(sequence, &grid_spread_codelet, crux_tile_is(stencil.order, CRUX_INT64, rows, 1),
                      "the stencil must have an order"))
        return;
    struct grid_args args = grid_pack(grid);
    args.columns = grid_columns_of(field, columns);
    args.adds = adds;
    crux_submit(sequence, &(crux_call){&grid_spread_codelet, crux_tile_type(x), CRUX_CALL_ARGS(args),
                                       CRUX_OPERANDS({x, CRUX_READ}, {stencil.first, CRUX_READ},
                                                     {stencil.weights, CRUX_READ}, {stencil.order, CRUX_READ},
                                                     {field, adds ? CRUX_READ_WRITE : grid_access(field, columns)}),
                                       (double)(rows * __builtin_popcountll(args.columns) << (2 * args.cubic + 1))});
}
