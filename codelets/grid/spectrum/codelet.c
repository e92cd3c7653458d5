/* SPDX-License-Identifier: BSD-3-Clause */
/* The eigenvalues of a circulant are the transform of its first column. That is even, so they are real and even too.
 * The operands are the kernel, the eigenvalues and those of the inverse. */
#include "codelets/grid/args.h"

#include <crux/launch.h>

CRUX_CPU_DECLARE(grid_spectrum_cpu);

static void run_on_device(const crux_task *task) {
    const struct grid_args *p = task->args;
    const crux_view kernel = task->operand[0], eigenvalues = task->operand[1], inverse = task->operand[2];
    const crux_view values = crux_scratch(task, task->type, crux_fft_value_rows(p->m), 1);
    const crux_view spectrum = crux_scratch(task, task->type, crux_fft_spectrum_rows(p->m), 1);
    crux_launch(task, "embed", crux_groups(values.rows), 1,
                CRUX_ARGS(GRID_LENGTH_ARGS(p), CRUX_VIEW(kernel), CRUX_VIEW(values)));
    crux_device_fft_forward(task, p->m, values, spectrum);
    crux_launch(task, "extract", crux_groups(kernel.rows), 1,
                CRUX_ARGS(GRID_LENGTH_ARGS(p), CRUX_INT(kernel.rows), CRUX_INT(inverse.data != NULL),
                          CRUX_REAL(p->shift), CRUX_VIEW(spectrum), CRUX_VIEW(eigenvalues),
                          CRUX_VIEW(inverse.data ? inverse : eigenvalues)));
}

static void submit_example(crux_sequence *sequence, crux_example *example, crux_type type) {
    const int64_t lags = crux_grid_lags(grid_example());
    const crux_tile kernel = crux_example_tile(example, type, lags, 1, 0),
                    inverse = crux_example_tile(example, type, lags, 1, 0);
    crux_submit_grid_spectrum(sequence, grid_example(), kernel, crux_example_tile(example, type, lags, 1, 0), 5,
                              inverse);
}

const crux_codelet grid_spectrum_codelet = {
    .name = "grid_spectrum",
    .cpu = CRUX_CPU_TABLE(grid_spectrum_cpu),
    .device = run_on_device,
    .kernels = &CRUX_KERNELS,
    .example = submit_example,
};

void crux_submit_grid_spectrum(crux_sequence *sequence, const crux_grid *grid, crux_tile kernel, crux_tile eigenvalues,
                               double shift, crux_tile inverse) {
    if (!grid_require(sequence, &grid_spectrum_codelet, grid)) return;
    const crux_type type = crux_tile_type(kernel);
    const int64_t lags = crux_grid_lags(grid);
    if (!crux_require(
            sequence, &grid_spectrum_codelet,
            crux_tile_is_real(kernel) && crux_tile_is(kernel, type, lags, 1) &&
                crux_tile_is(eigenvalues, type, lags, 1) &&
                (!inverse.array || (crux_tile_is(inverse, type, lags, 1) && shift > 0)),
            "the operands must be columns over the lags of one real type, and an inverse needs a shift over 0"))
        return;
    struct grid_args args = grid_pack(grid);
    args.shift = shift;
    crux_submit(sequence,
                &(crux_call){&grid_spectrum_codelet, type, CRUX_CALL_ARGS(args),
                             CRUX_OPERANDS({kernel, CRUX_READ}, {eigenvalues, CRUX_WRITE}, {inverse, CRUX_WRITE}),
                             grid_transform_flops(&args)});
}
