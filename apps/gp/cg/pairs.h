/* SPDX-License-Identifier: BSD-3-Clause */
/* The pairs of tiles of rows that make up a product with K, shared out over a grid of ranks. */
#ifndef CRUX_APPS_GP_CG_PAIRS_H
#define CRUX_APPS_GP_CG_PAIRS_H

#include "apps/gp/algebra.h"

struct cg_pair {
    int64_t round, i, j; /* Pairs of one round have no tile in common, but at the seam, and so can run at once. */
};

struct cg_pairs {
    crux_array *grid; /* It holds no data. Whoever has its element (i, j) works on that pair. */
    int64_t count;
    struct cg_pair *pair; /* This rank's, round by round. */
};

/* The number of tiles whose multiples give every rank the same work; and the ranks along the grid's longer side. */
int64_t cg_pairs_even_tiles(const crux_group *group);
int cg_pairs_side(const crux_group *group);

/* Collective. Destroy them after a failure too. */
crux_status cg_pairs_create(struct cg_pairs *pairs, crux_group *group, int64_t tiles);
void cg_pairs_destroy(struct cg_pairs *pairs);

/* The tiles of rows that this rank's pairs may name. They include those that gp_layout_dealt() gives it. */
#define CG_FOR_MY_ROWS(pairs, i) CRUX_FOR_MY_LINES ((pairs)->grid, i, 0, crux_array_tiles((pairs)->grid, 0))

/* Collective. Lends each tile of a block in gp_layout_dealt() to the ranks whose pairs may name it. */
void cg_pairs_share(const struct cg_pairs *pairs, crux_sequence *sequence, crux_array *block);
/* Collective. Adds those ranks' terms to such a block. */
void cg_pairs_reduce(const struct cg_pairs *pairs, crux_sequence *sequence, crux_array *block);

#endif
