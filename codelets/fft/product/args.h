/* SPDX-License-Identifier: BSD-3-Clause */
/* The arguments of a product of spectra. Its operands are `out`, the filter, and `in` unless that is `out`. */
#ifndef CRUX_CODELETS_FFT_PRODUCT_ARGS_H
#define CRUX_CODELETS_FFT_PRODUCT_ARGS_H

#include <crux/codelet.h>

/* What the filter's real and imaginary parts are multiplied by. */
struct product_args {
    double real_scale, imaginary_scale;
};

static inline crux_view product_input(const crux_task *task) { return task->operand[task->operand[2].data ? 2 : 0]; }

/* A single column serves for all. */
static inline crux_view product_filter(const crux_task *task) {
    crux_view filter = task->operand[1];
    if (filter.columns == 1) filter.ld = 0;
    return filter;
}

#endif
