/* SPDX-License-Identifier: BSD-3-Clause */
/* The ELBO and its gradient, summed over a block of draws, on a core. */
#include "codelets/infer/svi_gradient/formula.h"

#include "codelets/infer/host.h"

CRUX_CPU_FUNCTION(infer_svi_gradient_cpu) {
    const double reference = *(const double *)task->args;
    const crux_view logp = task->operand[0], gradient = task->operand[1], noise = task->operand[2],
                    frame = task->operand[3], q = task->operand[4], sums = task->operand[5];
    const int64_t d = noise.rows, n = noise.columns;
    const crux_view terms = crux_scratch(task, CRUX_FLOAT64, d + 2, n);
    if (!terms.data) return;
    for (int64_t k = 0; k < n; k++)
        svi_terms(NULL, d, *column_of(logp, k) - reference, column_of(gradient, k), column_of(noise, k), frame.data,
                  frame.ld, q.data, column_of(terms, k));
    for (int64_t j = 0; j <= d; j++)
        for (int64_t i = 0; i < d + 2; i++)
            svi_sum(d, n, i, j, terms.data, noise.data, noise.ld, q.data, sums.data, sums.ld);
}
