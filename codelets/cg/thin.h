/* SPDX-License-Identifier: BSD-3-Clause */
/* The CPU's products of a tall panel A with a few columns. BLAS would first copy A, which costs more than using it so
 * seldom. Vectors run down the rows, and each micro-kernel keeps UNROLL by WIDEST of them in registers. */
#ifndef CRUX_CODELETS_CG_THIN_H
#define CRUX_CODELETS_CG_THIN_H

#include <crux/device/dialect.h>

#if defined(__AVX512F__)
enum { THIN_BYTES = 64, THIN_UNROLL = 4 };
#elif defined(__AVX__)
enum { THIN_BYTES = 32, THIN_UNROLL = 2 };
#else
enum { THIN_BYTES = 16, THIN_UNROLL = 2 };
#endif
enum { THIN_LANES = THIN_BYTES / sizeof(real), THIN_WIDEST = 6 };
/* A panel of this shape stays in the first-level cache. */
enum { THIN_ROWS = 1024 / sizeof(real), THIN_DEPTH = 16 };

typedef real thin_vector __attribute__((vector_size(THIN_BYTES), aligned(sizeof(real)), may_alias));

/* Element (i, k) is a[i + k * ld]. */
struct thin_panel {
    const real *a;
    int64_t ld, rows, depth;
};

/* Element (k, c) is b[k * down + c * across]. */
struct thin_factor {
    const real *b;
    int64_t down, across;
};

/* Each has a dozen micro-kernels, which are not to be copied to every caller. */
#define THIN_ONCE static __attribute__((noinline, unused))
#define THIN_FOR(i, n) _Pragma("GCC unroll 6") for (int64_t i = 0; (i) < (n); (i)++)

/* Expands `CASE(width)` with a constant, for each of the fewest even groups of `columns`, the first of which is `c`. */
#define THIN_FOR_GROUPS(c, columns, CASE)                                                                              \
    do {                                                                                                               \
        for (int64_t c = 0, left = ((columns) + THIN_WIDEST - 1) / THIN_WIDEST, width; left > 0;                       \
             (c) += width, left--) {                                                                                   \
            width = ((columns) - (c) + left - 1) / left;                                                               \
            if (width == 1) CASE(1);                                                                                   \
            if (width == 2) CASE(2);                                                                                   \
            if (width == 3) CASE(3);                                                                                   \
            if (width == 4) CASE(4);                                                                                   \
            if (width == 5) CASE(5);                                                                                   \
            if (width == 6) CASE(6);                                                                                   \
        }                                                                                                              \
    } while (0)

static inline int64_t thin_least(int64_t a, int64_t b) { return a < b ? a : b; }

CRUX_INLINE void thin_add_vectors(int vectors, int width, struct thin_panel p, int64_t i, struct thin_factor f,
                                  real alpha, real *y, int64_t ld) {
    thin_vector sum[THIN_WIDEST][THIN_UNROLL];
    THIN_FOR (c, width)
        THIN_FOR (v, vectors) sum[c][v] = (thin_vector){0};
    for (int64_t k = 0; k < p.depth; k++) {
        const thin_vector *a = (const thin_vector *)(p.a + i + k * p.ld);
        THIN_FOR (c, width)
            THIN_FOR (v, vectors) sum[c][v] += a[v] * f.b[k * f.down + c * f.across];
    }
    THIN_FOR (c, width)
        THIN_FOR (v, vectors) ((thin_vector *)(y + i + c * ld))[v] += alpha * sum[c][v];
}

CRUX_INLINE void thin_add_group(int width, struct thin_panel p, struct thin_factor f, real alpha, real *y, int64_t ld) {
    const int64_t stride = (int64_t)THIN_UNROLL * THIN_LANES;
    int64_t i = 0;
    for (; i + stride <= p.rows; i += stride) thin_add_vectors(THIN_UNROLL, width, p, i, f, alpha, y, ld);
    for (; i + THIN_LANES <= p.rows; i += THIN_LANES) thin_add_vectors(1, width, p, i, f, alpha, y, ld);
}

/* y += alpha A F. */
THIN_ONCE void thin_add(struct thin_panel p, struct thin_factor f, int64_t columns, real alpha, real *y, int64_t ld) {
#define THIN_ADD(n)                                                                                                    \
    thin_add_group(n, p, (struct thin_factor){f.b + c * f.across, f.down, f.across}, alpha, y + c * ld, ld)
    THIN_FOR_GROUPS(c, columns, THIN_ADD);
    for (int64_t i = p.rows / THIN_LANES * THIN_LANES; i < p.rows; i++)
        for (int64_t c = 0; c < columns; c++) {
            real sum = 0;
            for (int64_t k = 0; k < p.depth; k++) sum += p.a[i + k * p.ld] * f.b[k * f.down + c * f.across];
            y[i + c * ld] += alpha * sum;
        }
}

CRUX_INLINE void thin_dot_vectors(int count, int width, struct thin_panel p, int64_t first, const real *x, int64_t ld,
                                  thin_vector *lanes) {
    thin_vector sum[THIN_WIDEST][THIN_UNROLL];
    THIN_FOR (c, width)
        THIN_FOR (k, count) sum[c][k] = lanes[first + k + c * THIN_DEPTH];
    for (int64_t i = 0; i + THIN_LANES <= p.rows; i += THIN_LANES)
        THIN_FOR (c, width)
            THIN_FOR (k, count)
                sum[c][k] +=
                    *(const thin_vector *)(p.a + i + (first + k) * p.ld) * *(const thin_vector *)(x + i + c * ld);
    THIN_FOR (c, width)
        THIN_FOR (k, count) lanes[first + k + c * THIN_DEPTH] = sum[c][k];
}

CRUX_INLINE void thin_dot_group(int width, struct thin_panel p, const real *x, int64_t ld, thin_vector *lanes) {
    int64_t k = 0;
    for (; k + THIN_UNROLL <= p.depth; k += THIN_UNROLL) thin_dot_vectors(THIN_UNROLL, width, p, k, x, ld, lanes);
    for (; k < p.depth; k++) thin_dot_vectors(1, width, p, k, x, ld, lanes);
}

/* Adds A^T x, for at most THIN_DEPTH columns of A, to THIN_DEPTH by `columns` vectors. Their lanes are added up only
 * by thin_collect(), after many panels. */
THIN_ONCE void thin_dots(struct thin_panel p, const real *x, int64_t ld, int64_t columns, thin_vector *lanes) {
#define THIN_DOT(n) thin_dot_group(n, p, x + c * ld, ld, lanes + c * THIN_DEPTH)
    THIN_FOR_GROUPS(c, columns, THIN_DOT);
    for (int64_t i = p.rows / THIN_LANES * THIN_LANES; i < p.rows; i++)
        for (int64_t c = 0; c < columns; c++)
            for (int64_t k = 0; k < p.depth; k++)
                lanes[k + c * THIN_DEPTH][i % THIN_LANES] += p.a[i + k * p.ld] * x[i + c * ld];
}

/* Adds what thin_dots() has summed to y, and leaves zeros. */
static inline void thin_collect(thin_vector *lanes, int64_t depth, int64_t columns, real *y, int64_t ld) {
    for (int64_t c = 0; c < columns; c++)
        for (int64_t k = 0; k < depth; k++) {
            const real *lane = (const real *)&lanes[k + c * THIN_DEPTH];
            real sum = 0;
#pragma omp simd reduction(+ : sum)
            for (int l = 0; l < THIN_LANES; l++) sum += lane[l];
            y[k + c * ld] += sum;
            lanes[k + c * THIN_DEPTH] = (thin_vector){0};
        }
}

/* The first address in `memory` at which a vector does not straddle two cache lines. It is under THIN_LANES further. */
static inline real *thin_align(real *memory) { return memory + -(uintptr_t)memory % THIN_BYTES / sizeof(real); }

#endif
