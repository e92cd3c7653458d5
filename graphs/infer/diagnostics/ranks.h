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
/** The distances of sorted items from `median`, in order. They are finite. */
void crux_ranked_fold(int64_t count, const crux_ranked *sorted, double median, crux_ranked *folded);

/** The score of the rank 1 + `half_steps` / 2, among `count`. */
double crux_normal_score(int64_t count, int64_t half_steps);

#endif
