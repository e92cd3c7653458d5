/* SPDX-License-Identifier: BSD-3-Clause */
/* The product of spectra. */
#include "codelets/fft/product/args.h"

#include <crux/device/dialect.h>

CRUX_CPU_FUNCTION(fft_product_cpu) {
    const struct product_args *p = task->args;
    const real real_scale = (real)p->real_scale, imaginary_scale = (real)p->imaginary_scale;
    const crux_view out = task->operand[0], filter = product_filter(task), in = product_input(task);
    for (int64_t j = 0; j < out.columns; j++) {
        const real *f = &CRUX_VIEW_AT(real, filter, 0, j), *from = &CRUX_VIEW_AT(real, in, 0, j);
        real *to = &CRUX_VIEW_AT(real, out, 0, j);
#pragma omp simd
        for (int64_t k = 0; k < out.rows / 2; k++) {
            const real a = real_scale * f[2 * k], b = imaginary_scale * f[2 * k + 1];
            const real x = from[2 * k], y = from[2 * k + 1];
            to[2 * k] = a * x - b * y;
            to[2 * k + 1] = a * y + b * x;
        }
    }
}
