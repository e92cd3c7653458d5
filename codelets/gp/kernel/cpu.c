/* SPDX-License-Identifier: BSD-3-Clause */
/* A tile of a kernel matrix, a column at a time. The program's last op writes straight into it. */
#include "codelets/gp/block.h"

#include <string.h>

CRUX_CPU_FUNCTION(gp_kernel_cpu) {
    const struct gp_args *p = task->args;
    const crux_view a = task->operand[0], b = p->lower ? a : task->operand[1], k = task->operand[3];
    const real *variance = task->operand[2].data;
    struct gp_block block;
    if (!gp_block_prepare(&block, task, a, b)) return;
    for (int64_t j = 0; j < k.columns; j++) {
        real *column = (real *)k.data + j * k.ld;
        const int64_t first = p->lower ? j : 0;
        memset(column, 0, first * sizeof *column);
        for (int64_t i = first; i < k.rows; i += GP_BLOCK) {
            gp_block_move(&block, a, i, b, j, p->white);
            block.value[block.ops - 1] = column + i;
            gp_block_run(&block);
        }
        if (p->lower) column[j] += (real)p->constant + (variance ? variance[j] : 0);
    }
}
