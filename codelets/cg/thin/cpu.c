/* SPDX-License-Identifier: BSD-3-Clause */
/* Thin products, a panel at a time. A span of rows of the narrow matrix stays in the second-level cache while A streams
 * past it. */
#include "codelets/cg/thin.h"
#include "codelets/cg/thin/args.h"

#include <string.h>

enum { SPAN = 16 * THIN_ROWS };

static struct thin_panel panel_at(crux_view a, int64_t i, int64_t k) {
    return (struct thin_panel){&CRUX_VIEW_AT(const real, a, i, k), a.ld, thin_least(THIN_ROWS, a.rows - i),
                               thin_least(THIN_DEPTH, a.columns - k)};
}

static void add_product(const struct thin_args *p, crux_view a, crux_view b, crux_view c) {
    for (int64_t top = 0; top < a.rows; top += SPAN)
        for (int64_t k = 0; k < a.columns; k += THIN_DEPTH)
            for (int64_t i = top; i < thin_least(top + SPAN, a.rows); i += THIN_ROWS)
                thin_add(panel_at(a, i, k), (struct thin_factor){&CRUX_VIEW_AT(const real, b, k, 0), 1, b.ld},
                         p->columns, (real)p->alpha, &CRUX_VIEW_AT(real, c, i, 0), c.ld);
}

static void find_dots(const crux_task *task, int64_t columns, crux_view a, crux_view b, crux_view c) {
    real *scratch = crux_scratch(task, task->type, THIN_LANES, THIN_DEPTH * columns + 1).data;
    if (!scratch) return;
    thin_vector *lanes = memset(thin_align(scratch), 0, sizeof *lanes * THIN_DEPTH * columns);
    for (int64_t j = 0; j < c.columns; j++) memset(&CRUX_VIEW_AT(real, c, 0, j), 0, c.rows * sizeof(real));
    for (int64_t top = 0; top < a.rows; top += SPAN)
        for (int64_t k = 0; k < a.columns; k += THIN_DEPTH) {
            for (int64_t i = top; i < thin_least(top + SPAN, a.rows); i += THIN_ROWS)
                thin_dots(panel_at(a, i, k), &CRUX_VIEW_AT(const real, b, i, 0), b.ld, columns, lanes);
            thin_collect(lanes, panel_at(a, top, k).depth, columns, &CRUX_VIEW_AT(real, c, k, 0), c.ld);
        }
}

CRUX_CPU_FUNCTION(cg_thin_cpu) {
    const struct thin_args *p = task->args;
    const crux_view *in = task->operand;
    if (p->dots)
        find_dots(task, p->columns, in[0], in[1], in[2]);
    else
        add_product(p, in[0], in[1], in[2]);
}
