/* SPDX-License-Identifier: BSD-3-Clause */
/* A core's Fourier transform of a line of complex vectors, in place. Each lane is a transform of its own, so there are
 * no shuffles. The way there decimates in frequency and the way back in time, so a convolution needs no reordering.
 * With FFTW's real transforms, and the copies round them, a convolution of 60 by 60 pixels takes 1.7 times as long. */
#ifndef CRUX_CODELETS_LENS_LINES_H
#define CRUX_CODELETS_LENS_LINES_H

#include "codelets/lens/lanes.h"
#include "codelets/lens/radices.h"

#include <stdbool.h>

/* `twiddles` has, for each pass of radix r on length m r but the last, exp(-2 pi i j k / (m r)) for k < m and
 * 0 < j < r. */
struct line {
    int64_t length;
    const real *twiddles;
};

#define FOR_LEGS(j, first, radix) _Pragma("GCC unroll 16") for (int64_t j = (first); (j) < (radix); (j)++)

/* a - i f b and a + i f b. */
CRUX_INLINE void split_across(struct pair a, real f, struct pair b, struct pair *low, struct pair *high) {
    *low = pair_of(a.x + f * b.y, a.y - f * b.x);
    *high = pair_of(a.x - f * b.y, a.y + f * b.x);
}

CRUX_INLINE struct pair plus_scaled(struct pair a, real f, struct pair b) {
    return pair_of(a.x + f * b.x, a.y + f * b.y);
}

CRUX_INLINE void butterfly2(struct pair *z) {
    const struct pair sum = pair_add(z[0], z[1]);
    z[1] = pair_subtract(z[0], z[1]);
    z[0] = sum;
}

CRUX_INLINE void butterfly3(struct pair *z) {
    const struct pair sum = pair_add(z[1], z[2]);
    split_across(plus_scaled(z[0], -CRUX_R(0.5), sum), CRUX_R(0.86602540378443865), pair_subtract(z[1], z[2]), z + 1,
                 z + 2);
    z[0] = pair_add(z[0], sum);
}

CRUX_INLINE void butterfly4(struct pair *z) {
    const struct pair even = pair_add(z[0], z[2]), odd = pair_add(z[1], z[3]);
    split_across(pair_subtract(z[0], z[2]), 1, pair_subtract(z[1], z[3]), z + 1, z + 3);
    z[0] = pair_add(even, odd);
    z[2] = pair_subtract(even, odd);
}

CRUX_INLINE void butterfly5(struct pair *z) {
    const real cos1 = CRUX_R(0.30901699437494742), cos2 = -CRUX_R(0.80901699437494742);
    const real sin1 = CRUX_R(0.95105651629515357), sin2_over_sin1 = CRUX_R(0.61803398874989485);
    const struct pair outer = pair_add(z[1], z[4]), inner = pair_add(z[2], z[3]);
    const struct pair outer_gap = pair_subtract(z[1], z[4]), inner_gap = pair_subtract(z[2], z[3]);
    split_across(plus_scaled(plus_scaled(z[0], cos1, outer), cos2, inner), sin1,
                 plus_scaled(outer_gap, sin2_over_sin1, inner_gap), z + 1, z + 4);
    split_across(plus_scaled(plus_scaled(z[0], cos2, outer), cos1, inner), sin1,
                 plus_scaled(inner_gap, -sin2_over_sin1, outer_gap), z + 3, z + 2);
    z[0] = pair_add(z[0], pair_add(outer, inner));
}

CRUX_INLINE void butterfly8(struct pair *z) {
    const real root = CRUX_R(0.70710678118654752);
    struct pair even[4] = {z[0], z[2], z[4], z[6]}, odd[4] = {z[1], z[3], z[5], z[7]};
    butterfly4(even);
    butterfly4(odd);
    z[0] = pair_add(even[0], odd[0]);
    z[4] = pair_subtract(even[0], odd[0]);
    split_across(even[1], root, pair_of(odd[1].x - odd[1].y, odd[1].x + odd[1].y), z + 1, z + 5);
    split_across(even[2], 1, odd[2], z + 2, z + 6);
    split_across(even[3], root, pair_of(odd[3].x + odd[3].y, odd[3].y - odd[3].x), z + 3, z + 7);
}

/* With the real and imaginary parts exchanged, a transform is its own inverse. */
CRUX_INLINE struct pair exchanged_if(bool back, struct pair z) { return back ? pair_of(z.y, z.x) : z; }

CRUX_INLINE struct pair twiddled(struct pair z, const real *twiddle) {
    return pair_times(z, pair_of(lanes_of(twiddle[0]), lanes_of(twiddle[1])));
}

/* The elements of one butterfly, `stride` apart. The way back applies the twiddles before it, the way there after. */
struct legs {
    struct pair *first;
    int64_t stride;
    const real *twiddles;
    bool back, last;
};

CRUX_INLINE struct pair leg_load(struct legs legs, int64_t j) {
    const struct pair *from = legs.first + j * legs.stride, z = exchanged_if(legs.back, pair_of(from->x, from->y));
    return legs.back && !legs.last && j > 0 ? twiddled(z, legs.twiddles + 2 * (j - 1)) : z;
}

CRUX_INLINE void leg_store(struct legs legs, int64_t j, struct pair z) {
    if (!legs.back && !legs.last && j > 0) z = twiddled(z, legs.twiddles + 2 * (j - 1));
    pair_store(legs.first + j * legs.stride, exchanged_if(legs.back, z));
}

CRUX_INLINE void butterfly(int radix, struct pair *z) {
    if (radix == 2) butterfly2(z);
    if (radix == 3) butterfly3(z);
    if (radix == 4) butterfly4(z);
    if (radix == 5) butterfly5(z);
    if (radix == 8) butterfly8(z);
}

/* A radix of 6 or 12 is 3 by n. The factors are coprime, so no twiddles lie between them (Good and Thomas). Legs are
 * loaded late and stored early, since registers are short. */
CRUX_INLINE void legs_transform(int radix, struct legs legs) {
    const int64_t rows = radix == 6 || radix == 12 ? 3 : 1, n = radix / rows;
    struct pair row[3][8];
    FOR_LEGS (i, 0, n) {
        struct pair column[3];
        FOR_LEGS (j, 0, rows) column[j] = leg_load(legs, (rows * i + n * j) % radix);
        if (rows == 3) butterfly3(column);
        FOR_LEGS (j, 0, rows) row[j][i] = column[j];
    }
    FOR_LEGS (j, 0, rows) {
        butterfly((int)n, row[j]);
        FOR_LEGS (i, 0, n) leg_store(legs, j + i * rows, row[j][(j + i * rows) % n]);
    }
}

/* The last pass has m = 1 and no twiddles. */
CRUX_INLINE void line_pass(int radix, bool back, bool last, int64_t m, const real *restrict twiddles,
                           struct pair *restrict first, const struct pair *end) {
    for (; first < end; first += m * radix)
        for (int64_t k = 0; k < m; k++)
            legs_transform(radix, (struct legs){first + k, m, twiddles + k * 2 * (radix - 1), back, last});
}

/* The pass on the transforms of length n. */
CRUX_INLINE void line_step(struct line line, bool back, int64_t n, struct pair *z) {
    const real *twiddles = line.twiddles + 2 * (line.length - n);
    const struct pair *end = z + line.length;
    if (n == 12)
        line_pass(12, back, true, 1, twiddles, z, end);
    else if (n == 8)
        line_pass(8, back, true, 1, twiddles, z, end);
    else if (n == 4)
        line_pass(4, back, true, 1, twiddles, z, end);
    else if (line_radix(n) == 6)
        line_pass(6, back, false, n / 6, twiddles, z, end);
    else if (line_radix(n) == 5)
        line_pass(5, back, false, n / 5, twiddles, z, end);
    else if (line_radix(n) == 3)
        line_pass(3, back, false, n / 3, twiddles, z, end);
    else
        line_pass(4, back, false, n / 4, twiddles, z, end);
}

static __attribute__((noinline)) void line_forward(struct line line, struct pair *z) {
    for (int64_t n = line.length; n > 1; n /= line_radix(n)) line_step(line, false, n, z);
}

/* The inverse, times the length. */
static __attribute__((noinline)) void line_backward(struct line line, struct pair *z) {
    int64_t lengths[32], passes = 0;
    for (int64_t n = line.length; n > 1; n /= line_radix(n)) lengths[passes++] = n;
    while (passes > 0) line_step(line, true, lengths[--passes], z);
}

/* ---- From lines along y to lines along x, and back ---- */

#ifdef LANES_X86
enum { PIECE = 16 / sizeof(real) }; /* The numbers in 16 bytes, within which shuffles are cheap. */

/* A piece from each of several places, `stride` apart. */
CRUX_INLINE lanes lanes_of_pieces(const real *from, int64_t stride) {
#define PIECE_AT(k) _mm_loadu_ps((const float *)(from + (k)*stride))
#if LANES_BYTES == 64
    const __m512 half = _mm512_insertf32x4(_mm512_castps128_ps512(PIECE_AT(0)), PIECE_AT(1), 1);
    return (lanes)_mm512_insertf32x4(_mm512_insertf32x4(half, PIECE_AT(2), 2), PIECE_AT(3), 3);
#elif LANES_BYTES == 32
    return (lanes)_mm256_insertf128_ps(_mm256_castps128_ps256(PIECE_AT(0)), PIECE_AT(1), 1);
#else
    return (lanes)PIECE_AT(0);
#endif
#undef PIECE_AT
}

/* Of a square of numbers whose rows are every other vector. */
CRUX_INLINE void transpose_square(const real *restrict from, lanes *restrict to) {
    FOR_LEGS (piece, 0, LANES / PIECE) {
        lanes row[PIECE], mixed[PIECE];
        FOR_LEGS (j, 0, PIECE) row[j] = lanes_of_pieces(from + j * 2 * LANES + piece * PIECE, 2L * PIECE * LANES);
        FOR_LEGS (round, 0, PIECE / 2) {
            FOR_LEGS (j, 0, PIECE / 2) {
                mixed[2 * j] = LANES_CALL(unpacklo)(row[j], row[j + PIECE / 2]);
                mixed[2 * j + 1] = LANES_CALL(unpackhi)(row[j], row[j + PIECE / 2]);
            }
            FOR_LEGS (j, 0, PIECE) row[j] = mixed[j];
        }
        FOR_LEGS (j, 0, PIECE) to[2 * (piece * PIECE + j)] = row[j];
    }
}
#else
CRUX_INLINE void transpose_square(const real *restrict from, lanes *restrict to) {
    for (int64_t j = 0; j < LANES; j++)
        for (int64_t i = 0; i < LANES; i++) to[2 * i][j] = from[2 * j * LANES + i];
}
#endif

/* Transposes `count` tiles of LANES elements of a line each. */
static __attribute__((noinline)) void line_transpose(int64_t count, const struct pair *from, int64_t from_stride,
                                                     struct pair *to, int64_t to_stride) {
    for (int64_t k = 0; k < count; k++, from += from_stride, to += to_stride) {
        transpose_square((const real *)from, (lanes *)to);
        transpose_square((const real *)from + LANES, (lanes *)to + 1);
    }
}

#endif
