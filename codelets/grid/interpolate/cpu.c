/* SPDX-License-Identifier: BSD-3-Clause */
/* Interpolation, by blocks of points whose weights stay in the cache for all the columns. */
#include "codelets/grid/taps.h"

enum { BLOCK = 1024 };

CRUX_INLINE real in_lines(int cubic, const struct taps *t, const real *field, int64_t i) {
    const real *w = &CRUX_VIEW_AT(real, t->weights, 0, i), *corner = field + taps_first(t, i);
    quad sum = *(const quad *)corner;
    for (int c = 0; cubic > 1 && c < (cubic > 2 ? GRID_TAPS : 1); c++) {
        const real *lines = corner + c * t->s2;
        quad plane = w[GRID_TAPS] * *(const quad *)lines;
        for (int b = 1; b < GRID_TAPS; b++) plane += w[GRID_TAPS + b] * *(const quad *)(lines + b * t->s1);
        if (cubic > 2) plane *= w[2 * GRID_TAPS + c];
        if (c > 0) plane += sum;
        sum = plane;
    }
    sum *= *(const quad *)w;
    return (sum[0] + sum[2]) + (sum[1] + sum[3]);
}

static void one_by_one(const struct taps *t, const real *field, int64_t from, int64_t to, real *y) {
    for (int64_t i = from; t->cubic == 0 && i < to; i++) y[i] = field[taps_first(t, i)];
    for (int64_t i = from; t->cubic > 0 && i < to; i++) {
        real sum = 0;
        for (int tap = 0; tap < grid_tap_count(t->cubic); tap++)
            sum += grid_tap_weight(tap, t->cubic, &CRUX_VIEW_AT(real, t->weights, 0, i), 1) *
                   field[taps_first(t, i) + grid_tap_offset(tap, t->s0, t->s1, t->s2)];
        y[i] = sum;
    }
}

CRUX_CPU_FUNCTION(grid_interpolate_cpu) {
    const crux_view *in = task->operand;
    const struct taps taps = taps_of(task->args, in[1], in[2], in[0]);
    for (int64_t from = 0; from < taps.rows; from += BLOCK)
        for (const int *j = taps.column; j < taps.column + taps.count; j++) {
            const int64_t to = from + BLOCK < taps.rows ? from + BLOCK : taps.rows;
            const real *restrict field = &CRUX_VIEW_AT(real, in[0], 0, *j);
            real *restrict y = &CRUX_VIEW_AT(real, in[5], 0, *j);
#define IN_LINES(cubic)                                                                                                \
    for (int64_t i = from; i < to; i++) y[i] = in_lines(cubic, &taps, field, i)
            TAPS_DISPATCH(taps, IN_LINES, one_by_one(&taps, field, from, to, y));
            if (!in[3].data) continue;
            const real *d = &CRUX_VIEW_AT(real, in[3], 0, 0), *x = &CRUX_VIEW_AT(real, in[4], 0, *j);
            for (int64_t i = from; i < to; i++) y[i] += d[i] * x[i];
        }
}
