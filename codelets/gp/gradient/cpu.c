/* SPDX-License-Identifier: BSD-3-Clause */
/* The gradient, a block at a time. */
#include "codelets/gp/gradient/block.h"
#include "codelets/gp/gradient/formula.h"

CRUX_CPU_FUNCTION(gp_gradient_cpu) {
    const struct gp_args *p = task->args;
    const crux_view *in = task->operand, inverse = in[0], a = in[1], b = p->lower ? a : in[2];
    const real *alpha_a = in[3].data, *alpha_b = p->lower ? alpha_a : in[4].data;
    double *sums = in[5].data;
    struct gp_block block;
    if (!gp_block_prepare(&block, task, a, b)) return;
    real weight[GP_BLOCK] = {0};
    for (int64_t j = 0; j < inverse.columns; j++) {
        const real *column = (const real *)inverse.data + j * inverse.ld;
        for (int64_t first = p->lower ? j : 0; first < inverse.rows; first += GP_BLOCK) {
            gp_block_move(&block, a, first, b, j, p->lower);
            gp_block_run(&block);
            for (int64_t i = 0; i < block.n; i++)
                weight[i] = gp_weight(alpha_a[first + i], alpha_b[j], column[first + i]);
            if (block.white) {
                weight[0] /= 2;
                sums[in[5].rows - 1] += weight[0];
            }
            gp_block_add_gradient(&block, weight, sums);
        }
    }
}
