/* SPDX-License-Identifier: BSD-3-Clause */
/* Sorting draws, and replacing them by the normal scores of their ranks. */
#ifndef CRUX_GRAPHS_INFER_DIAGNOSTICS_RANKS_H
#define CRUX_GRAPHS_INFER_DIAGNOSTICS_RANKS_H

#include <stdint.h>

typedef struct crux_ranked {
    double value;
    int64_t index;
} crux_ranked;

enum { CRUX_SORT_BUCKETS = 8192 };

/** Sorts finite values, keeping the order of equal ones. `spare` holds `count` items and `ends` CRUX_SORT_BUCKETS. */
void crux_ranked_sort(int64_t count, crux_ranked *items, crux_ranked *spare, int64_t *ends);
/** The distances of an even number of sorted items from their median, in order. */
void crux_ranked_fold(int64_t count, const crux_ranked *sorted, crux_ranked *folded);

/** Fills table[2 count - 1] with the scores of the ranks 1, 1.5, 2, ..., count. */
void crux_normal_scores(int64_t count, double *table);
/** Sets z[index] of each sorted item to the score of its rank, ties averaged. */
void crux_ranked_normalize(int64_t count, const crux_ranked *sorted, const double *table, double *z);

#endif
