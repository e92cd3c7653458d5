/* SPDX-License-Identifier: BSD-3-Clause */
/* Sums over the chains of all ranks. */
#include "graphs/infer/diagnostics/pool.h"

#include "codelets/infer/sum.h"
#include "runtime/rows.h"

crux_pool crux_pool_of(crux_group *group, int64_t chains) {
    const int rank = group ? crux_group_rank(group) : 0, ranks = group ? crux_group_size(group) : 1;
    return (crux_pool){.group = group,
                       .rank = rank,
                       .members = chains < ranks ? (int)chains : ranks,
                       .chains = chains,
                       .mine = rows_length(chains, ranks, rank),
                       .most = rows_length(chains, ranks, 0),
                       .first = rows_start(chains, ranks, rank),
                       .dry = group && crux_context_is_dry(crux_group_context(group))};
}

void crux_pool_add(double *sums, int64_t count, int64_t i, double term) {
    sum_deposit(sum_add((struct sum){0, 0, 0}, term), sums + i, count);
}

void crux_pool_means(const crux_pool *pool, double *sums, int64_t count) {
    if (pool->group) crux_group_sum(pool->group, sums, (int)(CRUX_SUM_PARTS * count));
    const double chains = (double)(pool->dry && pool->mine > 0 ? pool->mine : pool->chains);
    for (int64_t i = 0; i < count; i++) sums[i] = sum_value(sums + i, count) / chains;
}
