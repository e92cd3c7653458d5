/* SPDX-License-Identifier: BSD-3-Clause */
/* Solving with, and multiplying by, a triangular matrix T = op(L).
 *
 * Each product T(i, k) B(k) is made where its tile of L is, and added to that rank's term of B(i). So only tiles of B
 * travel: down a tree to the ranks that use them, and as terms up a tree to their holder. */
#include "graphs/linalg/require.h"

#include <crux/vector.h>

struct system {
    crux_sequence *sequence;
    crux_transpose tl;
    crux_array *l, *b;
    int64_t n, width;
};

static bool prepare(struct system *s, const char *algorithm) {
    if (!linalg_require_square(s->sequence, algorithm, s->l) || !linalg_require_full(s->sequence, algorithm, s->b) ||
        !linalg_require_match(s->sequence, algorithm, s->l, 0, s->b, 0))
        return false;
    s->n = crux_array_tiles(s->l, 0);
    s->width = crux_array_tiles(s->b, 1);
    crux_sequence_expect(s->sequence, linalg_length(s->l, 0) * linalg_length(s->l, 0) * linalg_length(s->b, 1));
    return true;
}

static bool takes_part(const struct system *s, int64_t k) {
    return crux_array_is_mine(s->l, 0, k) || crux_array_is_mine(s->l, 1, k) || crux_array_is_mine(s->b, 0, k);
}

/* The tiles of L off the diagonal that make up row k of T, or with `column`, its column k. */
static crux_box line_of(const struct system *s, int64_t k, bool column) {
    return column == (s->tl == CRUX_PLAIN) ? linalg_column(s->l, k, k + 1, s->n) : linalg_row(s->l, k, 0, k);
}

static void collect_row(const struct system *s, int64_t k) {
    for (int64_t j = 0; j < s->width; j++)
        crux_reduce(s->sequence, crux_tile_at(s->b, k, j), line_of(s, k, false), crux_submit_add);
}

typedef void triangular_step(crux_sequence *, crux_side, crux_transpose, double, crux_tile, crux_tile);

static void apply_diagonal(const struct system *s, int64_t k, triangular_step *submit) {
    LINALG_SHARE(s->sequence, s->l, k, k, linalg_row(s->b, k, 0, s->width));
    if (!crux_array_is_mine(s->b, 0, k)) return;
    CRUX_FOR_MY (s->b, 1, j, 0, s->width)
        submit(s->sequence, CRUX_LEFT, s->tl, 1, crux_tile_at(s->l, k, k), crux_tile_at(s->b, k, j));
}

/* B(i) += alpha T(i, k) B(k), for the other rows i. The nearer to k, the sooner a solve needs the row. */
static void spread_row(const struct system *s, int64_t k, double alpha) {
    const bool plain = s->tl == CRUX_PLAIN;
    for (int64_t j = 0; j < s->width; j++) LINALG_SHARE(s->sequence, s->b, k, j, line_of(s, k, true));
    if (!crux_array_is_mine(s->l, plain ? 1 : 0, k)) return;
    CRUX_FOR_MY (s->l, plain ? 0 : 1, i, plain ? k + 1 : 0, plain ? s->n : k) {
        const crux_tile factor = plain ? crux_tile_at(s->l, i, k) : crux_tile_at(s->l, k, i);
        crux_sequence_priority(s->sequence, (int)-(plain ? i : s->n - 1 - i));
        for (int64_t j = 0; j < s->width; j++)
            crux_submit_gemm(s->sequence, s->tl, CRUX_PLAIN, alpha, factor, crux_tile_at(s->b, k, j), 1,
                             crux_tile_term(crux_tile_at(s->b, i, j)));
    }
    crux_sequence_priority(s->sequence, 0);
}

void crux_triangular_solve(crux_sequence *sequence, crux_transpose tl, crux_array *l, crux_array *b) {
    struct system s = {.sequence = sequence, .tl = tl, .l = l, .b = b};
    if (!prepare(&s, __func__)) return;
    for (int64_t step = 0; step < s.n; step++) {
        const int64_t k = tl == CRUX_PLAIN ? step : s.n - 1 - step;
        crux_sequence_step(sequence);
        if (!takes_part(&s, k)) continue;
        collect_row(&s, k);
        apply_diagonal(&s, k, crux_submit_trsm);
        spread_row(&s, k, -1);
        crux_unshare(sequence);
    }
}

void crux_cholesky_solve(crux_sequence *sequence, crux_array *l, crux_array *b) {
    crux_triangular_solve(sequence, CRUX_PLAIN, l, b);
    crux_triangular_solve(sequence, CRUX_TRANSPOSED, l, b);
}

/* In the order opposite to a solve's, so that a row is used before it changes. */
void crux_triangular_product(crux_sequence *sequence, crux_transpose tl, crux_array *l, crux_array *b) {
    struct system s = {.sequence = sequence, .tl = tl, .l = l, .b = b};
    if (!prepare(&s, __func__)) return;
    for (int64_t step = 0; step < s.n; step++) {
        const int64_t k = tl == CRUX_PLAIN ? s.n - 1 - step : step;
        crux_sequence_step(sequence);
        if (!takes_part(&s, k)) continue;
        spread_row(&s, k, 1);
        crux_unshare(sequence);
        apply_diagonal(&s, k, crux_submit_trmm);
    }
    crux_unshare(sequence);
    for (int64_t k = 0; k < s.n; k++)
        if (takes_part(&s, k)) collect_row(&s, k);
}
