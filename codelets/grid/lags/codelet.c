/* SPDX-License-Identifier: BSD-3-Clause */
/* Where a stationary kernel has to be evaluated. */
#include "codelets/grid/args.h"

#include <crux/launch.h>

CRUX_CPU_DECLARE(grid_lags_cpu);

static void run_on_device(const crux_task *task) {
    const crux_grid *grid = task->args;
    const crux_view lags = task->operand[0];
    const crux_fft_shape m = crux_grid_circulant(grid);
    for (int64_t a = 0, stride = 1; a < grid->axes; stride *= m.n[a++] / 2 + 1)
        crux_launch(task, "coordinates", crux_groups(lags.rows), 1,
                    CRUX_ARGS(CRUX_INT(lags.rows), CRUX_INT(stride), CRUX_INT(m.n[a] / 2 + 1),
                              CRUX_REAL(grid->axis[a].step), CRUX_VIEW(crux_view_block(lags, 0, a, lags.rows, 1))));
}

static void submit_example(crux_sequence *sequence, crux_example *example, crux_type type) {
    (void)type;
    const crux_grid *grid = grid_example();
    crux_submit_grid_lags(sequence, grid,
                          crux_example_tile(example, CRUX_FLOAT64, crux_grid_lags(grid), grid->axes, 0));
}

const crux_codelet grid_lags_codelet = {
    .name = "grid_lags",
    .cpu = CRUX_CPU_TABLE(grid_lags_cpu),
    .device = run_on_device,
    .kernels = &CRUX_KERNELS,
    .example = submit_example,
};

void crux_submit_grid_lags(crux_sequence *sequence, const crux_grid *grid, crux_tile lags) {
    if (!grid_require(sequence, &grid_lags_codelet, grid) ||
        !crux_require(sequence, &grid_lags_codelet, crux_tile_is(lags, CRUX_FLOAT64, crux_grid_lags(grid), grid->axes),
                      "the result must be float64, with a row for each lag and a column for each axis"))
        return;
    crux_submit(sequence, &(crux_call){&grid_lags_codelet, CRUX_FLOAT64, CRUX_CALL_ARGS(*grid),
                                       CRUX_OPERANDS({lags, CRUX_WRITE}), (double)(crux_tile_rows(lags) * grid->axes)});
}
