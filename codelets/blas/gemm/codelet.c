/* SPDX-License-Identifier: BSD-3-Clause */
/* C = alpha op(A) op(B) + beta C. */
#include "codelets/blas/args.h"

#include <crux/launch.h>

CRUX_CPU_DECLARE(blas_gemm_cpu);

static void run_on_device(const crux_task *task) {
    const struct blas_args *p = task->args;
    crux_device_gemm(task, p->ta, p->tb, p->alpha, task->operand[0], task->operand[1], p->beta, task->operand[2]);
}

static void submit_example(crux_sequence *sequence, crux_example *example, crux_type type) {
    const crux_tile a = crux_example_tile(example, type, 70, 45, 0), b = crux_example_tile(example, type, 33, 45, 0);
    crux_submit_gemm(sequence, CRUX_PLAIN, CRUX_TRANSPOSED, -1, a, b, 1, crux_example_tile(example, type, 70, 33, 0));
}

const crux_codelet blas_gemm_codelet = {
    .name = "gemm",
    .cpu = CRUX_CPU_TABLE(blas_gemm_cpu),
    .device = run_on_device,
    .example = submit_example,
};

void crux_submit_gemm(crux_sequence *sequence, crux_transpose ta, crux_transpose tb, double alpha, crux_tile a,
                      crux_tile b, double beta, crux_tile c) {
    const crux_type type = crux_tile_type(c);
    const int64_t m = crux_tile_rows(c), n = crux_tile_columns(c), k = ta ? crux_tile_rows(a) : crux_tile_columns(a);
    if (!crux_require(sequence, &blas_gemm_codelet,
                      crux_tile_is_real(c) && crux_tile_is(a, type, ta ? k : m, ta ? m : k) &&
                          crux_tile_is(b, type, tb ? n : k, tb ? k : n),
                      "A and B must fit C in type and shape"))
        return;
    const struct blas_args args = {.ta = ta, .tb = tb, .alpha = alpha, .beta = beta};
    crux_submit(sequence, &(crux_call){&blas_gemm_codelet, type, CRUX_CALL_ARGS(args),
                                       CRUX_OPERANDS({a, CRUX_READ}, {b, CRUX_READ},
                                                     {c, beta == 0 ? CRUX_WRITE : CRUX_READ_WRITE}),
                                       2.0 * (double)m * (double)n * (double)k});
}
