/* SPDX-License-Identifier: BSD-3-Clause */
/* What the dense algorithms ask of their matrices. Each records a failure, on every rank alike, and is then false. */
#ifndef CRUX_GRAPHS_LINALG_REQUIRE_H
#define CRUX_GRAPHS_LINALG_REQUIRE_H

#include <crux/codelet.h>
#include <crux/collective.h>
#include <crux/linalg.h>

/* A real matrix with one holder a tile. */
bool linalg_require_matrix(crux_sequence *sequence, const char *algorithm, const crux_array *a);
/* That, with its rows and columns cut alike. */
bool linalg_require_square(crux_sequence *sequence, const char *algorithm, const crux_array *a);
/* One type, and the same cuts along a dimension of each. */
bool linalg_require_match(crux_sequence *sequence, const char *algorithm, const crux_array *a, int a_dimension,
                          const crux_array *b, int b_dimension);
/* Every tile exists. */
bool linalg_require_full(crux_sequence *sequence, const char *algorithm, const crux_array *a);

static inline double linalg_length(const crux_array *a, int dimension) {
    return (double)crux_array_layout(a)->shape[dimension];
}

/* Lends tile (i, j) of `a` to the ranks of one box, or of two. */
#define LINALG_SHARE(sequence, a, i, j, ...)                                                                           \
    crux_share(sequence, crux_tile_at(a, i, j), CRUX_LEN(((const crux_box[]){__VA_ARGS__})),                           \
               (const crux_box[]){__VA_ARGS__})

/* The tiles [from, to) of row i, or of column j. */
static inline crux_box linalg_row(const crux_array *a, int64_t i, int64_t from, int64_t to) {
    return crux_box_of(a, i, i + 1, from, to);
}
static inline crux_box linalg_column(const crux_array *a, int64_t j, int64_t from, int64_t to) {
    return crux_box_of(a, from, to, j, j + 1);
}

#endif
