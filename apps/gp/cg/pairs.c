/* SPDX-License-Identifier: BSD-3-Clause */
/* Each tile is paired with itself and with the half of the others that follow it, round and round. The pairs are dealt
 * cyclically over a grid of ranks, so a rank of P reads 2 / sqrt(P) of a vector and adds to as much. If the ranks took
 * whole rows of K instead, each would need all of it. */
#include "apps/gp/cg/pairs.h"

#include "base/size.h"
#include "graphs/linalg/require.h"

#include <stdlib.h>

static crux_layout grid_layout(const crux_group *group, int64_t tiles) {
    return crux_layout_matrix(group, CRUX_INT32, tiles, tiles, 1);
}

int cg_pairs_side(const crux_group *group) { return grid_layout(group, 1).axis[0].ranks; }

/* The rows of the grid must divide the tiles, and its columns half of them. */
int64_t cg_pairs_even_tiles(const crux_group *group) {
    const int64_t down = cg_pairs_side(group), across = crux_group_size(group) / down;
    int64_t half = down;
    while (half % across != 0) half += down;
    return 2 * half;
}

static int compare_pairs(const void *first, const void *second) {
    const struct cg_pair *a = first, *b = second;
    return a->round != b->round ? (a->round > b->round) - (a->round < b->round) : (a->i > b->i) - (a->i < b->i);
}

static crux_status list_pairs(struct cg_pairs *pairs, int64_t tiles) {
    int64_t capacity = 0;
    CRUX_FOR_MY_TILES (pairs->grid, element) {
        const int64_t i = crux_tile_index(element, 0), j = crux_tile_index(element, 1), apart = (j - i + tiles) % tiles;
        if (2 * apart > tiles || (2 * apart == tiles && i > j)) continue;
        if (!crux_reserve(&pairs->pair, &capacity, pairs->count + 1, sizeof *pairs->pair)) return CRUX_ERR_MEMORY;
        pairs->pair[pairs->count++] = (struct cg_pair){apart > 0 ? 2 * apart + i / apart % 2 : 0, i, j};
    }
    if (pairs->count > 0) qsort(pairs->pair, pairs->count, sizeof *pairs->pair, compare_pairs);
    return CRUX_OK;
}

crux_status cg_pairs_create(struct cg_pairs *pairs, crux_group *group, int64_t tiles) {
    const crux_layout layout = grid_layout(group, tiles);
    CRUX_TRY(crux_array_create(&pairs->grid, group, &layout));
    return crux_agree(group, list_pairs(pairs, tiles));
}

void cg_pairs_destroy(struct cg_pairs *pairs) {
    crux_array_destroy(&pairs->grid);
    free(pairs->pair);
    *pairs = (struct cg_pairs){0};
}

static crux_box row_of(const struct cg_pairs *pairs, int64_t i) {
    return linalg_row(pairs->grid, i, 0, crux_array_tiles(pairs->grid, 1));
}

static crux_box column_of(const struct cg_pairs *pairs, int64_t j) {
    return linalg_column(pairs->grid, j, 0, crux_array_tiles(pairs->grid, 0));
}

void cg_pairs_share(const struct cg_pairs *pairs, crux_sequence *sequence, crux_array *block) {
    CG_FOR_MY_ROWS (pairs, i) LINALG_SHARE(sequence, block, i, 0, row_of(pairs, i), column_of(pairs, i));
}

void cg_pairs_reduce(const struct cg_pairs *pairs, crux_sequence *sequence, crux_array *block) {
    CG_FOR_MY_ROWS (pairs, i) {
        crux_reduce(sequence, crux_tile_at(block, i, 0), row_of(pairs, i), crux_submit_add);
        crux_reduce(sequence, crux_tile_at(block, i, 0), column_of(pairs, i), crux_submit_add);
    }
}
