/* SPDX-License-Identifier: BSD-3-Clause */
/* One parameter's draws in their order across the ranks of a pool. Each rank has a block of equal length, padded with
 * infinities, so it knows the place of every draw that it holds. All but the allocation is collective. */
#ifndef CRUX_GRAPHS_INFER_DIAGNOSTICS_ORDER_H
#define CRUX_GRAPHS_INFER_DIAGNOSTICS_ORDER_H

#include "graphs/infer/diagnostics/pool.h"
#include "graphs/infer/diagnostics/ranks.h"

typedef struct crux_order {
    const crux_pool *pool;
    int64_t each, block, held; /**< The draws of a chain; the block's length; the draws in it. */
    crux_ranked *sorted, *other, *spare;
    int64_t *ends;
    double *scores; /**< Of the places in this rank's block, and of those half way between. */
    int64_t scored; /**< The `each` that they are for. */
} crux_order;

/** For up to `most` draws of each chain. False, with the message, if memory ran out; free it in any case. */
bool crux_order_allocate(crux_order *order, const crux_pool *pool, int64_t most);
void crux_order_free(crux_order *order);

/** Sorts `x`, which has `each` finite draws for each of this rank's chains. */
void crux_order_sort(crux_order *order, const double *x, int64_t each);
/** The values at some places in the order of all the draws, from 0. */
void crux_order_pick(const crux_order *order, int count, const int64_t *places, double *values);
/** Replaces the draws, of which there is an even number, by their distances from the median. */
void crux_order_fold(crux_order *order);
/** Puts the normal score of each draw's rank, ties averaged, where `x` had that draw. */
void crux_order_normalize(crux_order *order, double *z);

#endif
