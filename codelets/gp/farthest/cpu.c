/* SPDX-License-Identifier: BSD-3-Clause */
/* A pass over the rows for each pick would wait for memory. But distances only fall, so a block whose greatest was
 * below the best so far cannot hold the next pick. It is left behind, and later catches up on many picks at once, from
 * the first-level cache. */
#include "codelets/gp/farthest/args.h"
#include "codelets/gp/farthest/formula.h"

#include <math.h>

/* The sums of LANES rows stay in registers. */
enum { LANES = 32, BLOCK = 4 * LANES };

struct search {
    const crux_task *task;
    crux_view x;
    const real *scales;
    real *distance;
    real *greatest, *seen; /* For each block: its greatest distance, as of that many steps. */
};

/* For n <= LANES rows from `first`, the least distance from the picks before the steps [from, to). */
CRUX_INLINE void least_distances(const struct search *s, int64_t first, int64_t n, int64_t from, int64_t to,
                                 real *restrict least) {
    const real *restrict x = (const real *)s->x.data + first;
    for (int64_t i = 0; i < n; i++) least[i] = INFINITY;
    for (int64_t step = from; step < to; step++) {
        const crux_view previous = farthest_previous(s->task, step);
        const real *pick = &CRUX_VIEW_AT(real, previous, CRUX_GP_PICK_X, 0);
        real sum[LANES];
#pragma omp simd
        for (int64_t i = 0; i < n; i++) sum[i] = gp_distance_term(x[i], pick[0], s->scales[0]);
        for (int64_t k = 1; k < s->x.columns; k++) {
#pragma omp simd
            for (int64_t i = 0; i < n; i++) sum[i] += gp_distance_term(x[i + k * s->x.ld], pick[k], s->scales[k]);
        }
#pragma omp simd
        for (int64_t i = 0; i < n; i++) least[i] = sum[i] < least[i] ? sum[i] : least[i];
    }
#pragma omp simd
    for (int64_t i = 0; i < n; i++) least[i] = gp_round_distance(least[i]);
}

/* The same for a block, whose rows it returns. */
static int64_t block_distances(const struct search *s, int64_t block, int64_t from, int64_t to, real *least) {
    const int64_t first = block * BLOCK, n = s->x.rows - first < BLOCK ? s->x.rows - first : BLOCK;
    int64_t i = 0;
    for (; i + LANES <= n; i += LANES) least_distances(s, first + i, LANES, from, to, least + i);
    for (; i < n; i++) least_distances(s, first + i, 1, from, to, least + i);
    return n;
}

static void catch_up(const struct search *s, int64_t block, int64_t steps) {
    if ((int64_t)s->seen[block] >= steps) return;
    real least[BLOCK], greatest = -INFINITY, *distance = s->distance + block * BLOCK;
    const int64_t n = block_distances(s, block, (int64_t)s->seen[block], steps, least);
#pragma omp simd reduction(max : greatest)
    for (int64_t i = 0; i < n; i++) {
        distance[i] = least[i] < distance[i] ? least[i] : distance[i];
        greatest = distance[i] > greatest ? distance[i] : greatest;
    }
    s->greatest[block] = greatest;
    s->seen[block] = (real)steps;
}

static int64_t find_nearest(const struct search *s, real *merit) {
    int64_t row = 0;
    real least[BLOCK], best = INFINITY;
    for (int64_t block = 0; block * BLOCK < s->x.rows; block++)
        for (int64_t i = 0, n = block_distances(s, block, 0, 1, least); i < n; i++)
            if (least[i] < best) {
                best = least[i];
                row = block * BLOCK + i;
            }
    *merit = -best;
    return row;
}

static int64_t find_farthest(const struct search *s, int64_t step, real *merit) {
    int64_t row = 0;
    *merit = -INFINITY;
    for (int64_t block = 0; block * BLOCK < s->x.rows; block++) {
        if (s->greatest[block] > *merit) catch_up(s, block, step + 1);
        if (s->greatest[block] > *merit) {
            *merit = s->greatest[block];
            row = block * BLOCK;
        }
    }
    while (row < s->x.rows - 1 && s->distance[row] != *merit) row++;
    return row;
}

CRUX_CPU_FUNCTION(gp_farthest_cpu) {
    const struct farthest_args *args = task->args;
    const crux_view *in = task->operand, x = in[FARTHEST_X], picks = in[FARTHEST_PICKS];
    const int64_t blocks = (x.rows - 1) / BLOCK + 1;
    real *marks = crux_scratch(task, CRUX_FLOAT64, 2 * blocks, 1).data;
    if (!marks) return;
    const struct search s = {task, x, in[FARTHEST_SCALES].data, in[FARTHEST_DISTANCE].data, marks, marks + blocks};
    for (int64_t block = 0; block < blocks; block++) {
        s.greatest[block] = INFINITY;
        s.seen[block] = args->nearest ? 1 : 0;
    }
    for (int64_t step = 0; step < picks.columns; step++) {
        real *pick = &CRUX_VIEW_AT(real, picks, 0, step), *merit = pick + CRUX_GP_PICK_MERIT;
        const int64_t row = args->nearest && step == 0 ? find_nearest(&s, merit) : find_farthest(&s, step, merit);
        pick[CRUX_GP_PICK_ROW] = (real)(args->first_row + row + 1);
        for (int64_t k = 0; k < x.columns; k++) pick[CRUX_GP_PICK_X + k] = CRUX_VIEW_AT(real, x, row, k);
    }
    for (int64_t block = 0; block < blocks; block++) catch_up(&s, block, picks.columns);
}
