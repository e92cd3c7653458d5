/* SPDX-License-Identifier: BSD-3-Clause */
/* The matrix product as a sum of outer products, C staying where it is (van de Geijn and Watts 1997). */
#include "graphs/linalg/require.h"

/* A factor, seen from C: its dimension `outer` is C's dimension `along`, and its other one is summed over. */
struct factor {
    crux_array *array;
    int outer, along;
};

static crux_tile tile_of(struct factor f, int64_t outer, int64_t k) {
    return f.outer == 0 ? crux_tile_at(f.array, outer, k) : crux_tile_at(f.array, k, outer);
}

/* The next outer index at which this rank needs the factor's tile, or has it. */
static int64_t next_concern(struct factor f, const crux_array *c, int64_t k, int64_t from) {
    const int64_t needs = crux_array_next(c, f.along, from);
    const int64_t has = crux_array_is_mine(f.array, 1 - f.outer, k) ? crux_array_next(f.array, f.outer, from) : needs;
    return has < needs ? has : needs;
}

static void share_slice(crux_sequence *sequence, struct factor f, const crux_array *c, int64_t k) {
    const bool lower = crux_array_layout(c)->lower;
    const int64_t rows = crux_array_tiles(c, 0), columns = crux_array_tiles(c, 1);
    for (int64_t i = next_concern(f, c, k, 0); i < crux_array_tiles(c, f.along); i = next_concern(f, c, k, i + 1)) {
        const crux_box users =
            f.along == 0 ? linalg_row(c, i, 0, lower ? i + 1 : columns) : linalg_column(c, i, lower ? i : 0, rows);
        crux_share(sequence, tile_of(f, i, k), 1, &users);
    }
}

void crux_gemm(crux_sequence *sequence, crux_transpose ta, crux_transpose tb, double alpha, crux_array *a,
               crux_array *b, crux_array *c) {
    const struct factor left = {a, ta == CRUX_PLAIN ? 0 : 1, 0}, right = {b, tb == CRUX_PLAIN ? 1 : 0, 1};
    if (!linalg_require_full(sequence, __func__, a) || !linalg_require_full(sequence, __func__, b) ||
        !linalg_require_matrix(sequence, __func__, c) ||
        !linalg_require_match(sequence, __func__, a, left.outer, c, 0) ||
        !linalg_require_match(sequence, __func__, b, right.outer, c, 1) ||
        !linalg_require_match(sequence, __func__, a, 1 - left.outer, b, 1 - right.outer))
        return;
    crux_sequence_expect(sequence, (crux_array_layout(c)->lower ? 1 : 2) * linalg_length(c, 0) * linalg_length(c, 1) *
                                       linalg_length(a, 1 - left.outer));
    for (int64_t k = 0; k < crux_array_tiles(a, 1 - left.outer); k++) {
        crux_sequence_step(sequence);
        share_slice(sequence, left, c, k);
        share_slice(sequence, right, c, k);
        CRUX_FOR_MY_TILES (c, tile)
            crux_submit_gemm(sequence, ta, tb, alpha, tile_of(left, crux_tile_index(tile, 0), k),
                             tile_of(right, crux_tile_index(tile, 1), k), 1, tile);
        crux_unshare(sequence);
    }
}
