/* SPDX-License-Identifier: BSD-3-Clause */
/* The lower triangle of C = alpha op(A) op(A)^T + beta C. */
#include "codelets/blas/args.h"

#include <crux/launch.h>

CRUX_CPU_DECLARE(blas_syrk_cpu);

static void run_on_device(const crux_task *task) {
    const struct blas_args *p = task->args;
    crux_device_syrk(task, p->ta, p->alpha, task->operand[0], p->beta, task->operand[1]);
}

static void submit_example(crux_sequence *sequence, crux_example *example, crux_type type) {
    const crux_tile a = crux_example_tile(example, type, 70, 45, 0);
    crux_submit_syrk(sequence, CRUX_PLAIN, -1, a, 1, crux_example_tile(example, type, 70, 70, 0));
}

const crux_codelet blas_syrk_codelet = {
    .name = "syrk",
    .cpu = CRUX_CPU_TABLE(blas_syrk_cpu),
    .device = run_on_device,
    .example = submit_example,
};

void crux_submit_syrk(crux_sequence *sequence, crux_transpose ta, double alpha, crux_tile a, double beta, crux_tile c) {
    const crux_type type = crux_tile_type(c);
    const int64_t n = crux_tile_rows(c), k = ta ? crux_tile_rows(a) : crux_tile_columns(a);
    if (!crux_require(sequence, &blas_syrk_codelet,
                      crux_tile_is_real(c) && crux_tile_columns(c) == n &&
                          crux_tile_is(a, type, ta ? k : n, ta ? n : k),
                      "C must be square, and A must fit it in type and shape"))
        return;
    const struct blas_args args = {.ta = ta, .alpha = alpha, .beta = beta};
    crux_submit(sequence,
                &(crux_call){&blas_syrk_codelet, type, CRUX_CALL_ARGS(args),
                             CRUX_OPERANDS({a, CRUX_READ}, {c, CRUX_READ_WRITE}), (double)n * (double)n * (double)k});
}
