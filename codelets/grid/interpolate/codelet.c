/* SPDX-License-Identifier: BSD-3-Clause */
/* From the nodes to the points. The operands are the field, the first nodes, the weights, d, x and y. */
#include "codelets/grid/args.h"

#include <crux/launch.h>

CRUX_CPU_DECLARE(grid_interpolate_cpu);

static void run_on_device(const crux_task *task) {
    const struct grid_args *p = task->args;
    const crux_view *in = task->operand, field = in[0], y = in[5];
    crux_launch(task, "interpolate", crux_groups(y.rows), y.columns,
                CRUX_ARGS(CRUX_INT(y.rows), CRUX_INT(field.rows), CRUX_INT((int64_t)p->columns),
                          CRUX_INT(in[3].data != NULL), GRID_STRIDE_ARGS(p), CRUX_VIEW(field), CRUX_VIEW(in[1]),
                          CRUX_VIEW(in[2].data ? in[2] : field), CRUX_VIEW(in[3].data ? in[3] : field),
                          CRUX_VIEW(in[4].data ? in[4] : field), CRUX_VIEW(y)));
}

static void submit_example(crux_sequence *sequence, crux_example *example, crux_type type) {
    enum { POINTS = 300, COLUMNS = 3 };
    const crux_stencil stencil = grid_example_stencil(sequence, example, type, POINTS);
    const crux_tile field = crux_example_tile(example, type, crux_grid_nodes(grid_example()), COLUMNS, 0);
    const crux_tile d = crux_example_tile(example, type, POINTS, 1, 0),
                    x = crux_example_tile(example, type, POINTS, COLUMNS, 0);
    crux_submit_grid_interpolate(sequence, grid_example(), stencil, CRUX_ALL_COLUMNS, field, d, x,
                                 crux_example_tile(example, type, POINTS, COLUMNS, 0));
}

const crux_codelet grid_interpolate_codelet = {
    .name = "grid_interpolate",
    .cpu = CRUX_CPU_TABLE(grid_interpolate_cpu),
    .device = run_on_device,
    .kernels = &CRUX_KERNELS,
    .example = submit_example,
};

void crux_submit_grid_interpolate(crux_sequence *sequence, const crux_grid *grid, crux_stencil stencil,
                                  crux_columns columns, crux_tile field, crux_tile d, crux_tile x, crux_tile y) {
    const crux_codelet *codelet = &grid_interpolate_codelet;
    const crux_type type = crux_tile_type(y);
    const int64_t rows = crux_tile_rows(y);
    if (!grid_require_stencil(sequence, codelet, grid, stencil, y, field) ||
        !crux_require(sequence, codelet,
                      (!d.array && !x.array) ||
                          (crux_tile_is(d, type, rows, 1) && crux_tile_is(x, type, rows, crux_tile_columns(y)) &&
                           (x.array != y.array || x.index != y.index)),
                      "d and x must both be absent, or fit y, which must not be x"))
        return;
    struct grid_args args = grid_pack(grid);
    args.columns = grid_columns_of(y, columns);
    crux_submit(sequence,
                &(crux_call){codelet, type, CRUX_CALL_ARGS(args),
                             CRUX_OPERANDS({field, CRUX_READ}, {stencil.first, CRUX_READ}, {stencil.weights, CRUX_READ},
                                           {d, CRUX_READ}, {x, CRUX_READ}, {y, grid_access(y, columns)}),
                             (double)(rows * __builtin_popcountll(args.columns) << (2 * args.cubic + 1))});
}
