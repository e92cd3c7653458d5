/* SPDX-License-Identifier: BSD-3-Clause */
/* A tile's part of the gradient on a CPU, a block at a time. */
#ifndef CRUX_CODELETS_GP_GRADIENT_TILE_H
#define CRUX_CODELETS_GP_GRADIENT_TILE_H

#include "codelets/gp/gradient/block.h"
#include "codelets/gp/gradient/formula.h"

/* `a` and `b` are the features of the rows and the columns. `lower` says that the tile lies on the diagonal. */
static inline void gp_add_tile_gradient(struct gp_block *block, bool lower, crux_view inverse, crux_view a, crux_view b,
                                        const real *alpha_a, const real *alpha_b, int64_t slots, double *sums) {
    real weight[GP_BLOCK] = {0};
    for (int64_t j = 0; j < inverse.columns; j++) {
        const real *column = (const real *)inverse.data + j * inverse.ld;
        for (int64_t first = lower ? j : 0; first < inverse.rows; first += GP_BLOCK) {
            gp_block_move(block, a, first, b, j, lower);
            gp_block_run(block);
            for (int64_t i = 0; i < block->n; i++)
                weight[i] = gp_weight(alpha_a[first + i], alpha_b[j], column[first + i]);
            if (block->white) {
                weight[0] /= 2;
                sums[slots - 1] += weight[0];
            }
            gp_block_add_gradient(block, weight, sums);
        }
    }
}

#endif
