/* SPDX-License-Identifier: BSD-3-Clause */
/* Max pooling and its adjoint on a core: a window at a time, with the channels in vectors. */
#include "codelets/tensor/max_pool/formula.h"

#include <math.h>
#include <string.h>

enum mode { POOL, POOL_AND_NOTE, UNPOOL };

struct window {
    float *fine, *coarse;
    int32_t *which;
    struct pool_taps taps[FIELD_AXES];
};

CRUX_INLINE void visit_tap(enum mode mode, int64_t channels, int32_t tap, float *restrict fine, float *restrict coarse,
                           int32_t *restrict which) {
#pragma omp simd
    for (int64_t c = 0; c < channels; c++) {
        const float value = fine[c], held = coarse[c];
        if (mode == UNPOOL) fine[c] = value + (which[c] == tap ? held : 0);
        if (mode != UNPOOL) coarse[c] = pool_wins(value, held) ? value : held;
        if (mode == POOL_AND_NOTE) which[c] += pool_wins(value, held) ? tap - which[c] : 0;
    }
}

CRUX_INLINE void visit_window(enum mode mode, const struct pool_args *p, const struct window *w) {
    const int64_t channels = p->coarse.channel.length;
    const struct pool_taps z = w->taps[0], y = w->taps[1], x = w->taps[2];
    const int32_t first = pool_number(p, z.first, y.first, x.first);
    for (int64_t c = 0; mode != UNPOOL && c < channels; c++) {
        w->coarse[c] = -INFINITY;
        if (mode == POOL_AND_NOTE) w->which[c] = first;
    }
    for (int64_t i = z.first; i < z.end; i++)
        for (int64_t j = y.first; j < y.end; j++)
            for (int64_t k = x.first; k < x.end; k++)
                visit_tap(mode, channels, pool_number(p, i, j, k),
                          w->fine + (pool_place(p, 0, z, i) + pool_place(p, 1, y, j) + pool_place(p, 2, x, k)),
                          w->coarse, w->which);
}

static int64_t count_rows(const struct field *f) { return f->batch.length * f->axis[0].length * f->axis[1].length; }

static struct field_cell start_of_row(const struct field *f, int64_t row) {
    struct field_cell cell;
    field_find(f, row * f->axis[2].length * f->channel.length, &cell);
    return cell;
}

CRUX_INLINE void visit_windows(enum mode mode, const crux_task *task) {
    const struct pool_args args = *(const struct pool_args *)task->args, *p = &args;
    for (int64_t row = 0; row < count_rows(&p->coarse); row++) {
        struct field_cell cell = start_of_row(&p->coarse, row);
        struct window w = {.fine = (float *)task->operand[POOL_FINE].data + p->fine.offset +
                                   cell.batch * p->fine.batch.stride};
        for (int a = 0; a < 2; a++) pool_find_taps(p, a, cell.at[a], &w.taps[a]);
        for (; cell.at[2] < p->coarse.axis[2].length; cell.at[2]++) {
            pool_find_taps(p, 2, cell.at[2], &w.taps[2]);
            w.coarse = (float *)task->operand[POOL_COARSE].data + field_place(&p->coarse, cell);
            if (mode != POOL) w.which = (int32_t *)task->operand[POOL_WHICH].data + field_place(&p->which, cell);
            visit_window(mode, p, &w);
        }
    }
}

static void clear(const struct field *f, float *values) {
    const struct field_axis x = f->axis[2];
    const int64_t run = x.stride == f->channel.length ? x.length : 1;
    for (int64_t row = 0; row < count_rows(f); row++) {
        float *start = values + field_place(f, start_of_row(f, row));
        for (int64_t i = 0; i < x.length; i += run)
            memset(start + i * x.stride, 0, run * f->channel.length * sizeof *values);
    }
}

CRUX_CPU_FUNCTION(tensor_max_pool_cpu) {
    const struct pool_args *p = task->args;
    if (p->adjoint) {
        clear(&p->fine, task->operand[POOL_FINE].data);
        visit_windows(UNPOOL, task);
    } else if (p->has_which) {
        visit_windows(POOL_AND_NOTE, task);
    } else {
        visit_windows(POOL, task);
    }
}
