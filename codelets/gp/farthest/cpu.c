/* SPDX-License-Identifier: BSD-3-Clause */
/* A pick is one pass over the rows, which keeps only each block's greatest merit. The best block is then searched. */
#include "codelets/gp/farthest/args.h"
#include "codelets/gp/farthest/formula.h"

#include <math.h>

/* The sums of LANES rows stay in registers. */
enum { LANES = 32, BLOCK = 32 * LANES };

struct pass {
    crux_view x;
    const real *from, *scales;
    real *distance;
};

/* The merits of n <= LANES rows from `first`; the distances are lowered again to no effect if it is repeated. */
CRUX_INLINE void find_merits(const struct pass *p, bool nearest, int64_t first, int64_t n, real *restrict merit) {
    const real *restrict x = (const real *)p->x.data + first;
    real *restrict distance = p->distance + first;
#pragma omp simd
    for (int64_t i = 0; i < n; i++) merit[i] = gp_distance_term(x[i], p->from[0], p->scales[0]);
    for (int64_t k = 1; k < p->x.columns; k++)
#pragma omp simd
        for (int64_t i = 0; i < n; i++) merit[i] += gp_distance_term(x[i + k * p->x.ld], p->from[k], p->scales[k]);
#pragma omp simd
    for (int64_t i = 0; i < n; i++) {
        const real squared = gp_round_distance(merit[i]);
        merit[i] = nearest ? -squared : squared < distance[i] ? squared : distance[i];
        if (!nearest) distance[i] = merit[i];
    }
}

CRUX_INLINE real greatest_merit(const struct pass *p, bool nearest, int64_t first, int64_t end) {
    real merit[LANES], most[LANES], greatest = -INFINITY;
    for (int i = 0; i < LANES; i++) most[i] = -INFINITY;
    for (; first + LANES <= end; first += LANES) {
        find_merits(p, nearest, first, LANES, merit);
#pragma omp simd
        for (int i = 0; i < LANES; i++) most[i] = merit[i] > most[i] ? merit[i] : most[i];
    }
    for (; first < end; first++) {
        find_merits(p, nearest, first, 1, merit);
        greatest = merit[0] > greatest ? merit[0] : greatest;
    }
#pragma omp simd reduction(max : greatest)
    for (int i = 0; i < LANES; i++) greatest = most[i] > greatest ? most[i] : greatest;
    return greatest;
}

CRUX_INLINE int64_t find_best(const struct pass *p, bool nearest, real *best) {
    const int64_t rows = p->x.rows;
    int64_t row = 0;
    *best = -INFINITY;
    for (int64_t first = 0; first < rows; first += BLOCK) {
        const real merit = greatest_merit(p, nearest, first, first + BLOCK < rows ? first + BLOCK : rows);
        if (merit > *best) {
            *best = merit;
            row = first;
        }
    }
    while (row < rows - 1 && (nearest ? greatest_merit(p, true, row, row + 1) : p->distance[row]) != *best) row++;
    return row;
}

CRUX_CPU_FUNCTION(gp_farthest_cpu) {
    const struct farthest_args *args = task->args;
    const crux_view *in = task->operand, x = in[FARTHEST_X], picks = in[FARTHEST_PICKS];
    for (int64_t step = 0; step < picks.columns; step++) {
        const crux_view previous = farthest_previous(task, step);
        const struct pass p = {x, &CRUX_VIEW_AT(real, previous, CRUX_GP_PICK_X, 0), in[FARTHEST_SCALES].data,
                               in[FARTHEST_DISTANCE].data};
        real *pick = &CRUX_VIEW_AT(real, picks, 0, step), *merit = pick + CRUX_GP_PICK_MERIT;
        const int64_t row = args->nearest && step == 0 ? find_best(&p, true, merit) : find_best(&p, false, merit);
        pick[CRUX_GP_PICK_ROW] = (real)(args->first_row + row + 1);
        for (int64_t k = 0; k < x.columns; k++) pick[CRUX_GP_PICK_X + k] = CRUX_VIEW_AT(real, x, row, k);
    }
}
