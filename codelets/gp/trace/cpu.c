/* SPDX-License-Identifier: BSD-3-Clause */
/* u^T dK v. The weights of a panel of K come from the vectors, and the program then runs backward from them. */
#include "codelets/cg/thin.h"
#include "codelets/gp/gradient/block.h"
#include "codelets/gp/trace/operands.h"

#include <string.h>

enum { SQUARE = THIN_UNROLL * THIN_LANES };

/* weights += the rows from i of `a`, times the transpose of the rows from j of `b`. */
static void add_weights(real *weights, crux_view a, int64_t i, int64_t rows, crux_view b, int64_t j, int64_t others) {
    thin_add((struct thin_panel){&CRUX_VIEW_AT(const real, a, i, 0), a.ld, rows, a.columns},
             (struct thin_factor){&CRUX_VIEW_AT(const real, b, j, 0), b.ld, 1}, others, 1, weights, THIN_ROWS);
}

/* The rows [top, bottom) of a with the rows [left, right) of b. Each points at its u, v and features. */
static void add_range(struct gp_block *block, const crux_view *a, int64_t top, int64_t bottom, const crux_view *b,
                      int64_t left, int64_t right, bool mirror, double *sums) {
    _Alignas(THIN_BYTES) real weights[THIN_DEPTH][THIN_ROWS];
    for (int64_t i = top; i < bottom; i += THIN_ROWS)
        for (int64_t j = left; j < right; j += THIN_DEPTH) {
            const int64_t rows = thin_least(THIN_ROWS, bottom - i), others = thin_least(THIN_DEPTH, right - j);
            memset(weights, 0, sizeof weights);
            add_weights((real *)weights, a[A_U], i, rows, b[A_V], j, others);
            if (mirror) add_weights((real *)weights, a[A_V], i, rows, b[A_U], j, others);
            for (int64_t k = 0; k < others; k++) {
                gp_block_move(block, a[A_FEATURES], i, b[A_FEATURES], j + k, false);
                block->n = rows;
                gp_block_run(block);
                gp_block_add_gradient(block, weights[k], sums);
            }
        }
}

/* A row with itself, with `white` less without. */
static void add_white(struct gp_block *block, crux_view features, int64_t i, real weight, double *sums) {
    for (int white = 0; white < 2; white++) {
        gp_block_move(block, features, i, features, i, white);
        block->n = 1;
        gp_block_run(block);
        const real weights[GP_BLOCK] = {white ? weight : -weight};
        gp_block_add_gradient(block, weights, sums);
    }
}

static void add_diagonal(struct gp_block *block, const crux_view *a, crux_view sums) {
    bool has_white = false;
    for (int o = 0; o < block->ops; o++) has_white |= block->op[o].kind == CRUX_GP_WHITE;
    for (int64_t i = 0; i < a[A_U].rows; i++) {
        double weight = 0;
        for (int64_t c = 0; c < a[A_U].columns; c++)
            weight += (double)CRUX_VIEW_AT(real, a[A_U], i, c) * CRUX_VIEW_AT(real, a[A_V], i, c);
        CRUX_VIEW_AT(double, sums, sums.rows - 1, 0) += weight;
        if (has_white) add_white(block, a[A_FEATURES], i, (real)weight, sums.data);
    }
}

CRUX_CPU_FUNCTION(gp_trace_cpu) {
    const struct gp_args *p = task->args;
    const crux_view *a = task->operand, *b = p->lower ? a : a + B_FEATURES, sums = a[SUMS];
    const int64_t rows = a[A_U].rows;
    struct gp_block block;
    if (!gp_block_prepare(&block, task, a[A_FEATURES], b[A_FEATURES])) return;
    if (p->white) add_diagonal(&block, a, sums);
    if (!p->lower) add_range(&block, a, 0, rows, b, 0, b[A_U].rows, true, sums.data);
    for (int64_t left = 0; p->lower && !p->white && left < rows; left += SQUARE) {
        const int64_t right = thin_least(left + SQUARE, rows);
        add_range(&block, a, left, right, a, left, right, false, sums.data);
        add_range(&block, a, right, rows, a, left, right, true, sums.data);
    }
}
