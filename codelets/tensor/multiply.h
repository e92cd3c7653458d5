/* SPDX-License-Identifier: BSD-3-Clause */
/* The register-blocked matrix product of a core, for blocks that are in its caches (Goto and van de Geijn 2008).
 *
 * A strip of 6 rows of C by a panel of 2 vectors stays in 12 registers. The elements of A are broadcast one by one, so
 * A may have any strides; only the rows of B and C must be contiguous. */
#ifndef CRUX_CODELETS_TENSOR_MULTIPLY_H
#define CRUX_CODELETS_TENSOR_MULTIPLY_H

#include <crux/codelet.h>
#include <crux/device/dialect.h>
#include <string.h>

#if defined(__AVX512F__)
#define LANES 16L
#elif defined(__AVX__)
#define LANES 8L
#else
#define LANES 4L
#endif
#define PANEL (2 * LANES)
#define STRIP 6L
#define CACHE_LINE 16L /* In floats. */

typedef float lanes __attribute__((vector_size(LANES * sizeof(float)), aligned(sizeof(float)), may_alias));
typedef float quad __attribute__((vector_size(4 * sizeof(float)), aligned(sizeof(float)), may_alias));

CRUX_INLINE int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }
CRUX_INLINE int64_t round_up(int64_t n, int64_t multiple) { return (n + multiple - 1) / multiple * multiple; }

/* Scratch space that starts on a cache line. NULL if the task has failed. */
static inline float *aligned_scratch(const crux_task *task, int64_t floats) {
    float *start = crux_scratch(task, CRUX_FLOAT32, floats + CACHE_LINE, 1).data;
    return start ? start + (-(uintptr_t)start / sizeof(float)) % CACHE_LINE : NULL;
}

/* C = A B + start. Element (i, k) of A is a[i a_row + k a_step], and row k of panel p of B starts at
 * b[p b_panel + k b_step]. */
struct multiplication {
    int64_t rows, columns, depth; /* The columns are whole vectors. */
    const float *a;
    int64_t a_row, a_step;
    const float *b;
    int64_t b_panel, b_step;
    float *c;
    int64_t c_row;
    const float *start; /* NULL, C itself or another. */
    int64_t start_row;
};

/* `rows` and `vectors` are constants, so that the sums become registers. */
CRUX_INLINE void multiply_in_registers(const struct multiplication *m, int64_t i, int64_t j, int rows, int vectors) {
    const float *a = m->a + i * m->a_row, *b = m->b + j / PANEL * m->b_panel;
    const int64_t a_row = m->a_row, a_step = m->a_step, b_step = m->b_step, c_row = m->c_row;
    float *c = m->c + i * c_row + j;
    lanes sum[STRIP][2] = {{{0}}};
#pragma GCC unroll 1 /* Unrolled, GCC runs out of registers. */
    for (int64_t k = m->depth; k > 0; k--, a += a_step, b += b_step)
#pragma GCC unroll 6
        for (int r = 0; r < rows; r++)
#pragma GCC unroll 2
            for (int v = 0; v < vectors; v++) sum[r][v] += a[r * a_row] * ((const lanes *)b)[v];
    if (m->start) {
#pragma GCC unroll 6
        for (int r = 0; r < rows; r++)
#pragma GCC unroll 2
            for (int v = 0; v < vectors; v++) sum[r][v] += ((const lanes *)(m->start + (i + r) * m->start_row + j))[v];
    }
#pragma GCC unroll 6
    for (int r = 0; r < rows; r++)
#pragma GCC unroll 2
        for (int v = 0; v < vectors; v++) ((lanes *)(c + r * c_row))[v] = sum[r][v];
}

CRUX_INLINE void multiply_strip(const struct multiplication *m, int64_t i, int rows) {
    int64_t j = 0;
    for (; j + PANEL <= m->columns; j += PANEL) multiply_in_registers(m, i, j, rows, 2);
    if (j < m->columns) multiply_in_registers(m, i, j, rows, 1);
}

static __attribute__((noinline)) void multiply(const struct multiplication *m) {
    int64_t i = 0;
    /* Two strips of 4 rows keep the multipliers busy, which one of 2 would not. */
    for (; i + STRIP <= m->rows && i + 8 != m->rows; i += STRIP) multiply_strip(m, i, STRIP);
    for (; i + 4 <= m->rows; i += 4) multiply_strip(m, i, 4);
    for (; i < m->rows; i++) multiply_strip(m, i, 1);
}

/* to[j][i] = from[i][j], for i and j below 4. */
CRUX_INLINE void transpose_quads(const quad from[4], quad to[4]) {
    const quad a = {from[0][0], from[1][0], from[0][1], from[1][1]};
    const quad b = {from[2][0], from[3][0], from[2][1], from[3][1]};
    const quad c = {from[0][2], from[1][2], from[0][3], from[1][3]};
    const quad d = {from[2][2], from[3][2], from[2][3], from[3][3]};
    to[0] = (quad){a[0], a[1], b[0], b[1]};
    to[1] = (quad){a[2], a[3], b[2], b[3]};
    to[2] = (quad){c[0], c[1], d[0], d[1]};
    to[3] = (quad){c[2], c[3], d[2], d[3]};
}

/* to[j to_row + i] = from[i from_row + j]. */
static inline void transpose(int64_t rows, int64_t columns, const float *restrict from, int64_t from_row,
                             float *restrict to, int64_t to_row) {
    const int64_t even_rows = rows / 4 * 4, even_columns = columns / 4 * 4;
    for (int64_t i = 0; i < even_rows; i += 4)
        for (int64_t j = 0; j < even_columns; j += 4) {
            quad before[4], after[4];
            for (int r = 0; r < 4; r++) before[r] = *(const quad *)(from + (i + r) * from_row + j);
            transpose_quads(before, after);
            for (int r = 0; r < 4; r++) *(quad *)(to + (j + r) * to_row + i) = after[r];
        }
    for (int64_t i = even_columns < columns ? 0 : even_rows; i < rows; i++)
        for (int64_t j = i < even_rows ? even_columns : 0; j < columns; j++)
            to[j * to_row + i] = from[i * from_row + j];
}

#endif
