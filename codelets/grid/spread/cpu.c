/* SPDX-License-Identifier: BSD-3-Clause */
/* The transpose of interpolation, in the order of the points. The columns are the inner loop, so that a line that two
 * points share has left the store queue before it is read again. */
#include "codelets/grid/taps.h"

#include <string.h>

CRUX_INLINE void in_lines(int cubic, const struct taps *t, crux_view x, crux_view field) {
    const int planes = cubic > 2 ? GRID_TAPS : 1, lines = cubic > 1 ? GRID_TAPS : 1;
    const int64_t s1 = t->s1, s2 = t->s2, count = t->count;
    for (int64_t i = 0; i < t->rows; i++) {
        const real *w = &CRUX_VIEW_AT(real, t->weights, 0, i);
        quad weight[GRID_TAPS * GRID_TAPS];
        for (int c = 0; c < planes; c++)
            for (int b = 0; b < lines; b++)
                weight[lines * c + b] =
                    *(const quad *)w * ((cubic > 1 ? w[GRID_TAPS + b] : 1) * (cubic > 2 ? w[2 * GRID_TAPS + c] : 1));
        const int64_t first = taps_first(t, i);
        for (int64_t k = 0; k < count; k++) {
            const real value = CRUX_VIEW_AT(real, x, i, t->column[k]);
            real *corner = &CRUX_VIEW_AT(real, field, first, t->column[k]);
            for (int c = 0; c < planes; c++)
                for (int b = 0; b < lines; b++) *(quad *)(corner + b * s1 + c * s2) += value * weight[lines * c + b];
        }
    }
}

static void one_by_one(const struct taps *t, crux_view x, crux_view field) {
    for (const int *j = t->column; j < t->column + t->count; j++) {
        const real *values = &CRUX_VIEW_AT(real, x, 0, *j);
        real *nodes = &CRUX_VIEW_AT(real, field, 0, *j);
        for (int64_t i = 0; t->cubic == 0 && i < t->rows; i++) nodes[taps_first(t, i)] += values[i];
        for (int64_t i = 0; t->cubic > 0 && i < t->rows; i++)
            for (int tap = 0; tap < grid_tap_count(t->cubic); tap++)
                nodes[taps_first(t, i) + grid_tap_offset(tap, t->s0, t->s1, t->s2)] +=
                    values[i] * grid_tap_weight(tap, t->cubic, &CRUX_VIEW_AT(real, t->weights, 0, i), 1);
    }
}

CRUX_CPU_FUNCTION(grid_spread_cpu) {
    const struct grid_args *p = task->args;
    const crux_view x = task->operand[0], field = task->operand[4];
    const struct taps taps = taps_of(p, task->operand[1], task->operand[2], field);
    for (int k = 0; !p->adds && k < taps.count; k++)
        memset(&CRUX_VIEW_AT(real, field, 0, taps.column[k]), 0, field.rows * sizeof(real));
#define IN_LINES(cubic) in_lines(cubic, &taps, x, field)
    TAPS_DISPATCH(taps, IN_LINES, one_by_one(&taps, x, field));
}
