/* SPDX-License-Identifier: BSD-3-Clause */
/* Chains that lie on the ranks of a group in even shares, and sums over them whose bytes do not depend on the ranks. */
#ifndef CRUX_GRAPHS_INFER_DIAGNOSTICS_POOL_H
#define CRUX_GRAPHS_INFER_DIAGNOSTICS_POOL_H

#include <crux/context.h>
#include <crux/device/infer_layout.h>
#include <crux/diagnostics.h>

typedef struct crux_pool {
    crux_group *group;          /**< NULL if this process has all the chains. */
    int rank, members;          /**< The first `members` ranks have chains. */
    int64_t chains, mine, most; /**< In all, on this rank, and on any. */
    int64_t first;              /**< This rank's. */
    bool dry;                   /**< This rank's chains stand for all. */
} crux_pool;

crux_pool crux_pool_of(crux_group *group, int64_t chains);

/** Adds one chain's term to sum `i` of `count`, which have CRUX_SUM_PARTS x `count` places. It is rounded to 2^-58. */
void crux_pool_add(double *sums, int64_t count, int64_t i, double term);
/** Collective. Leaves the means over all the chains in the first `count` places. */
void crux_pool_means(const crux_pool *pool, double *sums, int64_t count);

/** Collective. crux_diagnose() of all the chains, with the same bytes, from each rank's own. All get the results. */
crux_status crux_pool_diagnose(const crux_pool *pool, const crux_draws *mine, int64_t first, int64_t count,
                               crux_diagnose_depth depth, crux_diagnostics *result);

#endif
