/* SPDX-License-Identifier: BSD-3-Clause */
/* K times a block, without K. A panel of it is made in the first-level cache, and multiplied at once into the rows on
 * both of its sides, so that a pair of rows costs one evaluation. */
#include "codelets/cg/thin.h"
#include "codelets/gp/block.h"
#include "codelets/gp/product/args.h"

#include <string.h>

/* The rows whose vectors stay in the second-level cache, and the side of the squares along a diagonal. */
enum { SPAN = 8 * THIN_ROWS, SQUARE = THIN_UNROLL * THIN_LANES };

struct rows {
    crux_view features, in, out;
};

struct work {
    struct gp_block block;
    int64_t columns;
    real *panel;
    thin_vector *lanes;
};

static struct thin_panel make_panel(struct work *w, crux_view a, int64_t i, int64_t rows, crux_view b, int64_t j,
                                    int64_t depth) {
    a.rows = i + rows;
    for (int64_t k = 0; k < depth; k++) {
        gp_block_move(&w->block, a, i, b, j + k, false);
        w->block.value[w->block.ops - 1] = w->panel + k * THIN_ROWS;
        gp_block_run(&w->block);
    }
    return (struct thin_panel){w->panel, THIN_ROWS, rows, depth};
}

/* The rows [top, bottom) of a with the rows [left, right) of b. */
static void multiply(struct work *w, struct rows a, int64_t top, int64_t bottom, struct rows b, int64_t left,
                     int64_t right, bool mirror) {
    for (int64_t start = top; start < bottom; start += SPAN)
        for (int64_t j = left; j < right; j += THIN_DEPTH) {
            const int64_t depth = thin_least(THIN_DEPTH, right - j), end = thin_least(start + SPAN, bottom);
            const struct thin_factor factor = {&CRUX_VIEW_AT(const real, b.in, j, 0), 1, b.in.ld};
            for (int64_t i = start; i < end; i += THIN_ROWS) {
                const struct thin_panel panel =
                    make_panel(w, a.features, i, thin_least(THIN_ROWS, end - i), b.features, j, depth);
                thin_add(panel, factor, w->columns, 1, &CRUX_VIEW_AT(real, a.out, i, 0), a.out.ld);
                if (mirror) thin_dots(panel, &CRUX_VIEW_AT(const real, a.in, i, 0), a.in.ld, w->columns, w->lanes);
            }
            if (mirror) thin_collect(w->lanes, depth, w->columns, &CRUX_VIEW_AT(real, b.out, j, 0), b.out.ld);
        }
}

CRUX_CPU_FUNCTION(gp_product_cpu) {
    const struct product_args *p = task->args;
    const crux_view *in = task->operand;
    const struct rows a = {in[A_FEATURES], in[A_IN], in[A_OUT]};
    const struct rows b = p->program.lower ? a : (struct rows){in[B_FEATURES], in[B_IN], in[B_OUT]};
    struct work w = {.columns = p->columns};
    real *scratch = crux_scratch(task, task->type, THIN_ROWS + THIN_LANES * (p->columns + 1), THIN_DEPTH).data;
    if (!scratch || !gp_block_prepare(&w.block, task, a.features, b.features)) return;
    w.panel = thin_align(scratch);
    w.lanes = memset(w.panel + (int64_t)THIN_ROWS * THIN_DEPTH, 0, sizeof *w.lanes * THIN_DEPTH * p->columns);

    const int64_t rows = a.features.rows;
    if (!p->program.lower) multiply(&w, a, 0, rows, b, 0, b.features.rows, b.out.data != NULL);
    for (int64_t left = 0; p->program.lower && left < rows; left += SQUARE) {
        const int64_t right = thin_least(left + SQUARE, rows);
        multiply(&w, a, left, right, a, left, right, false);
        multiply(&w, a, right, rows, a, left, right, true);
    }
}
