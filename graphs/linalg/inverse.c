/* SPDX-License-Identifier: BSD-3-Clause */
/* The inverse of a factored matrix, in place: first L^-1, then L^-T L^-1 (Agullo, Bouwmeester, Dongarra, Kurzak, Langou
 * and Rosenberg 2011). Each takes as many operations as the factorisation. */
#include "graphs/linalg/require.h"

static void expect(crux_sequence *sequence, const crux_array *l) {
    crux_sequence_expect(sequence, linalg_length(l, 0) * linalg_length(l, 0) * linalg_length(l, 0) / 3);
}

/* L(i, k) = -L(i, k) L(k, k)^-1 below the diagonal. */
static void divide_column(crux_sequence *sequence, crux_array *l, int64_t k, int64_t n) {
    LINALG_SHARE(sequence, l, k, k, linalg_column(l, k, k + 1, n));
    CRUX_FOR_MY (l, 0, i, k + 1, n)
        crux_submit_trsm(sequence, CRUX_RIGHT, CRUX_PLAIN, -1, crux_tile_at(l, k, k), crux_tile_at(l, i, k));
}

/* L(i, j) += L(i, k) L(k, j) for i > k > j. */
static void update_corner(crux_sequence *sequence, crux_array *l, int64_t k, int64_t n) {
    CRUX_FOR_MY (l, 0, i, k + 1, n) LINALG_SHARE(sequence, l, i, k, linalg_row(l, i, 0, k));
    CRUX_FOR_MY (l, 1, j, 0, k) LINALG_SHARE(sequence, l, k, j, linalg_column(l, j, k + 1, n));
    CRUX_FOR_MY (l, 0, i, k + 1, n) {
        crux_sequence_priority(sequence, (int)-i);
        CRUX_FOR_MY (l, 1, j, 0, k)
            crux_submit_gemm(sequence, CRUX_PLAIN, CRUX_PLAIN, 1, crux_tile_at(l, i, k), crux_tile_at(l, k, j), 1,
                             crux_tile_at(l, i, j));
    }
    crux_sequence_priority(sequence, 0);
    crux_unshare(sequence);
}

/* L(k, j) = op(L(k, k)) L(k, j), or its inverse times that, left of the diagonal; then the diagonal tile's own step. */
static void finish_row(crux_sequence *sequence, crux_array *l, int64_t k, bool inverts) {
    const crux_tile pivot = crux_tile_at(l, k, k);
    LINALG_SHARE(sequence, l, k, k, linalg_row(l, k, 0, k));
    CRUX_FOR_MY (l, 1, j, 0, k) {
        if (inverts)
            crux_submit_trsm(sequence, CRUX_LEFT, CRUX_PLAIN, 1, pivot, crux_tile_at(l, k, j));
        else
            crux_submit_trmm(sequence, CRUX_LEFT, CRUX_TRANSPOSED, 1, pivot, crux_tile_at(l, k, j));
    }
    crux_unshare(sequence);
    (inverts ? crux_submit_trtri : crux_submit_lauum)(sequence, pivot);
}

void crux_triangular_inverse(crux_sequence *sequence, crux_array *l) {
    if (!linalg_require_square(sequence, __func__, l)) return;
    const int64_t n = crux_array_tiles(l, 0);
    expect(sequence, l);
    for (int64_t k = 0; k < n; k++) {
        crux_sequence_step(sequence);
        if (crux_array_is_mine(l, 1, k)) divide_column(sequence, l, k, n);
        update_corner(sequence, l, k, n);
        if (crux_array_is_mine(l, 0, k)) finish_row(sequence, l, k, true);
    }
}

/* L(i, j) += L(k, i)^T L(k, j) for k > i >= j. */
static void add_row_products(crux_sequence *sequence, crux_array *l, int64_t k) {
    CRUX_FOR_MY_LINES (l, i, 0, k)
        LINALG_SHARE(sequence, l, k, i, linalg_row(l, i, 0, i + 1), linalg_column(l, i, i, k));
    CRUX_FOR_MY (l, 1, j, 0, k) {
        const crux_tile right = crux_tile_at(l, k, j);
        CRUX_FOR_MY (l, 0, i, j, k) {
            if (i == j)
                crux_submit_syrk(sequence, CRUX_TRANSPOSED, 1, right, 1, crux_tile_at(l, j, j));
            else
                crux_submit_gemm(sequence, CRUX_TRANSPOSED, CRUX_PLAIN, 1, crux_tile_at(l, k, i), right, 1,
                                 crux_tile_at(l, i, j));
        }
    }
    crux_unshare(sequence);
}

void crux_cholesky_inverse(crux_sequence *sequence, crux_array *l) {
    if (!linalg_require_square(sequence, __func__, l)) return;
    const int64_t n = crux_array_tiles(l, 0);
    expect(sequence, l);
    crux_triangular_inverse(sequence, l);
    for (int64_t k = 0; k < n; k++) {
        crux_sequence_step(sequence);
        crux_sequence_priority(sequence, (int)-(n + k));
        add_row_products(sequence, l, k);
        if (crux_array_is_mine(l, 0, k)) finish_row(sequence, l, k, false);
    }
    crux_sequence_priority(sequence, 0);
}
