/* SPDX-License-Identifier: BSD-3-Clause */
/* What the tests of patches share. */
#ifndef CRUX_TESTS_RUNTIME_PIECES_H
#define CRUX_TESTS_RUNTIME_PIECES_H

#include "tests/runtime/world.h"

#define EXTENT(...) (&(crux_extent){CRUX_LEN(((int64_t[]){__VA_ARGS__})), {0}, {__VA_ARGS__}})

enum { MEGABYTE = 1 << 20 };

static crux_copier *const copy = crux_submit_tensor_copy;

static int64_t draws;
static inline int64_t draw(int64_t below) { return (int64_t)(crux_random_uniform(1, 0, draws++) * (double)below); }

static inline crux_view acquire(const crux_piece *piece, crux_access access) {
    crux_view view;
    assert_ok(crux_tile_acquire(crux_piece_tile(piece), access, &view));
    return view;
}

static inline void assert_all(const crux_piece *piece, float value) {
    const crux_view view = acquire(piece, CRUX_READ);
    int64_t wrong = 0;
    for (int64_t i = 0; i < view.rows; i++) wrong += ((const float *)view.data)[i] != value;
    crux_tile_release(crux_piece_tile(piece));
    assert_int_equal(wrong, 0);
}

#endif
