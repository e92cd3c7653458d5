/* SPDX-License-Identifier: BSD-3-Clause */
/* The gradient, a block at a time. */
#include "codelets/gp/gradient/tile.h"

CRUX_CPU_FUNCTION(gp_gradient_cpu) {
    const struct gp_args *p = task->args;
    const crux_view *in = task->operand, a = in[1], b = p->lower ? a : in[2];
    const real *alpha_a = in[3].data, *alpha_b = p->lower ? alpha_a : in[4].data;
    struct gp_block block;
    if (gp_block_prepare(&block, task, a, b))
        gp_add_tile_gradient(&block, p->lower, in[0], a, b, alpha_a, alpha_b, in[5].rows, in[5].data);
}
