/* SPDX-License-Identifier: BSD-3-Clause */
/* The product of spectra, which is the spectrum of a circular convolution or correlation. */
#include "codelets/fft/product/args.h"

#include <crux/fft.h>
#include <crux/launch.h>

CRUX_CPU_DECLARE(fft_product_cpu);

static void run_on_device(const crux_task *task) {
    const struct product_args *p = task->args;
    const crux_view out = task->operand[0];
    crux_launch(task, "product", crux_groups(out.rows / 2 * out.columns), 1,
                CRUX_ARGS(CRUX_INT(out.rows / 2), CRUX_INT(out.columns), CRUX_REAL(p->real_scale),
                          CRUX_REAL(p->imaginary_scale), CRUX_VIEW(product_filter(task)),
                          CRUX_VIEW(product_input(task)), CRUX_VIEW(out)));
}

static void submit_example(crux_sequence *sequence, crux_example *example, crux_type type) {
    const crux_tile filter = crux_example_tile(example, type, 70, 1, 0),
                    x = crux_example_tile(example, type, 70, 45, 0);
    crux_submit_fft_product(sequence, CRUX_CORRELATE, 0.7, filter, x, x);
}

const crux_codelet fft_product_codelet = {
    .name = "fft_product",
    .cpu = CRUX_CPU_TABLE(fft_product_cpu),
    .device = run_on_device,
    .kernels = &CRUX_KERNELS,
    .example = submit_example,
};

static bool same_tile(crux_tile a, crux_tile b) { return a.array == b.array && a.index == b.index && a.part == b.part; }

void crux_submit_fft_product(crux_sequence *sequence, crux_fft_pairing pairing, double alpha, crux_tile filter,
                             crux_tile in, crux_tile out) {
    const crux_type type = crux_tile_type(out);
    const int64_t rows = crux_tile_rows(out), columns = crux_tile_columns(out);
    if (!crux_require(sequence, &fft_product_codelet,
                      crux_tile_is_real(out) && rows % 2 == 0 && crux_tile_is(in, type, rows, columns) &&
                          (crux_tile_is(filter, type, rows, 1) || crux_tile_is(filter, type, rows, columns)) &&
                          !same_tile(filter, out),
                      "the spectra must be of one real type and shape, with an even number of rows; the filter may "
                      "have a single column, and must not be the result"))
        return;
    const struct product_args args = {alpha, pairing == CRUX_CORRELATE ? -alpha : alpha};
    const bool in_place = same_tile(in, out);
    crux_submit(sequence, &(crux_call){&fft_product_codelet, type, CRUX_CALL_ARGS(args),
                                       CRUX_OPERANDS({out, in_place ? CRUX_READ_WRITE : CRUX_WRITE},
                                                     {filter, CRUX_READ}, {in_place ? crux_no_tile : in, CRUX_READ}),
                                       4.0 * (double)(rows * columns)});
}
