/* SPDX-License-Identifier: BSD-3-Clause */
/* The adjoint of convolution with respect to the kernel: the correlation of two fields, added over the columns and over
 * the signs of each lag. Only its even part counts, which is the real part of the spectra's product. From it one pass
 * over the lags gives the derivatives by all of a kernel's parameters. The operands are u, v and the slopes. */
#include "codelets/grid/args.h"

#include <crux/launch.h>

CRUX_CPU_DECLARE(grid_correlate_cpu);

static void run_on_device(const crux_task *task) {
    const struct grid_args *p = task->args;
    const crux_view slopes = task->operand[2];
    const int64_t width = task->operand[0].columns, batch = grid_device_batch(p, width),
                  rows = crux_fft_spectrum_rows(p->m);
    const crux_view values = crux_scratch(task, task->type, crux_fft_value_rows(p->m), batch);
    const crux_view spectra[] = {crux_scratch(task, task->type, rows, batch),
                                 crux_scratch(task, task->type, rows, batch)};
    const crux_view total = crux_scratch(task, task->type, rows, 1),
                    one = crux_view_block(values, 0, 0, values.rows, 1);
    for (int64_t j = 0; j < width; j += batch) {
        for (int side = 0; side < 2; side++) {
            const crux_view field = task->operand[side];
            grid_launch_pad(task, p->columns >> j, crux_view_block(field, 0, j, field.rows, batch), values);
            crux_device_fft_forward(task, p->m, values, spectra[side]);
        }
        crux_launch(task, "add_products", crux_groups(rows / 2), 1,
                    CRUX_ARGS(CRUX_INT(rows / 2), CRUX_INT(batch), CRUX_INT(j > 0), CRUX_VIEW(spectra[0]),
                              CRUX_VIEW(spectra[1]), CRUX_VIEW(total)));
    }
    crux_device_fft_backward(task, p->m, total, one);
    crux_launch(task, "fold", crux_groups(slopes.rows), 1,
                CRUX_ARGS(GRID_LENGTH_ARGS(p), CRUX_INT(slopes.rows), CRUX_VIEW(one), CRUX_VIEW(slopes)));
}

static void submit_example(crux_sequence *sequence, crux_example *example, crux_type type) {
    const int64_t nodes = crux_grid_nodes(grid_example());
    const crux_tile u = crux_example_tile(example, type, nodes, 1, 0),
                    v = crux_example_tile(example, type, nodes, 1, 0);
    crux_submit_grid_correlate(sequence, grid_example(), u, v,
                               crux_example_tile(example, type, crux_grid_lags(grid_example()), 1, 0));
}

const crux_codelet grid_correlate_codelet = {
    .name = "grid_correlate",
    .cpu = CRUX_CPU_TABLE(grid_correlate_cpu),
    .device = run_on_device,
    .kernels = &CRUX_KERNELS,
    .example = submit_example,
};

void crux_submit_grid_correlate(crux_sequence *sequence, const crux_grid *grid, crux_tile u, crux_tile v,
                                crux_tile slopes) {
    const int64_t width = crux_tile_columns(u);
    if (!grid_require_field(sequence, &grid_correlate_codelet, grid, u, slopes) ||
        !crux_require(sequence, &grid_correlate_codelet, crux_tile_is(v, crux_tile_type(u), crux_tile_rows(u), width),
                      "the two fields must have one type and shape"))
        return;
    struct grid_args args = grid_pack(grid);
    args.columns = grid_columns_of(u, CRUX_ALL_COLUMNS);
    crux_submit(sequence, &(crux_call){&grid_correlate_codelet, crux_tile_type(u), CRUX_CALL_ARGS(args),
                                       CRUX_OPERANDS({u, CRUX_READ}, {v, CRUX_READ}, {slopes, CRUX_WRITE}),
                                       grid_transform_flops(&args) * (double)(2 * width + 1)});
}
