/* SPDX-License-Identifier: BSD-3-Clause */
/* A core's direct correlation, in blocks of 4 rows by up to 3 vectors that stay in registers. A vector of input, once
 * loaded, serves all four rows, so the multipliers and not the unaligned loads set the pace. */
#ifndef CRUX_CODELETS_LENS_CORRELATE_H
#define CRUX_CODELETS_LENS_CORRELATE_H

#include "codelets/lens/lanes.h"

enum { BLOCK_ROWS = 4, BLOCK_VECTORS = 3 };

/* out[j][i] = sum over p, b and a of taps[p][b][a] in[p][j + b][i + a]. There are at least 3 rows of taps. */
struct correlation {
    const real *taps, *in;
    real *out;
    int64_t planes, width, height, in_plane, in_pitch, out_pitch;
};

/* Row r of the input, for the output rows from `low` to `high`, which take it with their taps' row r - o. */
CRUX_INLINE void correlate_row(lanes sum[BLOCK_ROWS][BLOCK_VECTORS], int vectors, int low, int high, const real *in,
                               const real *taps, int64_t width) {
    for (int64_t a = 0; a < width; a++) {
        lanes value[BLOCK_VECTORS];
#pragma GCC unroll 4
        for (int64_t v = 0; v < vectors; v++) value[v] = *(const lanes *)(in + a + v * LANES);
#pragma GCC unroll 4
        for (int64_t o = low; o <= high; o++)
#pragma GCC unroll 4
            for (int v = 0; v < vectors; v++) sum[o][v] += taps[a - o * width] * value[v];
    }
}

CRUX_INLINE void correlate_block(const struct correlation *c, int vectors, int64_t i, int64_t j) {
    const int64_t width = c->width, pitch = c->in_pitch;
    lanes sum[BLOCK_ROWS][BLOCK_VECTORS] = {{{0}}};
    for (int64_t p = 0; p < c->planes; p++) {
        const real *in = c->in + p * c->in_plane + j * pitch + i, *taps = c->taps + p * width * c->height;
#pragma GCC unroll 4
        for (int r = 0; r < BLOCK_ROWS - 1; r++, in += pitch, taps += width)
            correlate_row(sum, vectors, 0, r, in, taps, width);
        for (int64_t r = BLOCK_ROWS - 1; r < c->height; r++, in += pitch, taps += width)
            correlate_row(sum, vectors, 0, BLOCK_ROWS - 1, in, taps, width);
#pragma GCC unroll 4
        for (int r = 1; r < BLOCK_ROWS; r++, in += pitch, taps += width)
            correlate_row(sum, vectors, r, BLOCK_ROWS - 1, in, taps, width);
    }
#pragma GCC unroll 4
    for (int o = 0; o < BLOCK_ROWS; o++)
#pragma GCC unroll 4
        for (int64_t v = 0; v < vectors; v++) *(lanes *)(c->out + (j + o) * c->out_pitch + i + v * LANES) = sum[o][v];
}

/* Four rows from j on, and the whole vectors that hold the columns [first, end). */
static __attribute__((noinline)) void correlate_rows(const struct correlation *c, int64_t j, int64_t first,
                                                     int64_t end) {
    for (int64_t v = first / LANES, left = (end + LANES - 1) / LANES - v; left > 0;) {
        const int vectors = left == 1 ? 1 : left == 2 || left == 4 ? 2 : 3;
        if (vectors == 3) correlate_block(c, 3, v * LANES, j);
        if (vectors == 2) correlate_block(c, 2, v * LANES, j);
        if (vectors == 1) correlate_block(c, 1, v * LANES, j);
        v += vectors, left -= vectors;
    }
}

#endif
