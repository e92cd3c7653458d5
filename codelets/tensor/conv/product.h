/* SPDX-License-Identifier: BSD-3-Clause */
/* A convolution as a product of matrices that are never formed. For each group,
 *
 *     C[row(m) + column(n)] = bias[n] + the sum over k of A[row(m) + depth(k)] B[depth(k) + column(n)],
 *
 * where each index is a nest of loops with a stride in either operand that it runs through.
 *
 *                          rows               depth              columns   A   B        C
 *     convolution          windows            taps and inputs    outputs   x   filter   y
 *     its transpose        a phase's cells    the phase's taps   outputs   x   filter   y
 *     weights' gradient    taps and inputs    windows            outputs   x   dy       dw
 *
 * A phase is the cells of the transpose's result that lie a whole number of strides apart: they meet the same taps. */
#ifndef CRUX_CODELETS_TENSOR_CONV_PRODUCT_H
#define CRUX_CODELETS_TENSOR_CONV_PRODUCT_H

#include "codelets/tensor/field.h"

enum { CONV_LOOPS = 4, CONV_PANEL = 16 };

/* The last is the fastest. `other` is the stride in C for the rows, and in B for the depth. */
struct conv_nest {
    int64_t count;
    struct conv_loop {
        int64_t length, a, other;
    } loop[CONV_LOOPS];
};

struct conv_product {
    int64_t a, b, c, bias; /* Where each starts. */
    struct conv_nest rows, depth;
    int64_t groups, group_a, group_b, group_c;
    int64_t columns, column_b, column_c;
    int64_t panel, panel_b; /* B has its columns in panels of so many, so far apart. */
    int64_t has_bias, bias_stride;
    int64_t adds; /* To C, instead of to the bias. */
};

struct conv_cursor {
    int64_t index[CONV_LOOPS], a, other;
};

/* For 0 <= number < count. */
CRUX_INLINE void conv_seek(CRUX_GLOBAL const struct conv_nest *nest, int64_t number, struct conv_cursor *at) {
    at->a = at->other = 0;
    for (int l = CONV_LOOPS - 1; l >= 0; l--) {
        at->index[l] = number % nest->loop[l].length;
        number /= nest->loop[l].length;
        at->a += at->index[l] * nest->loop[l].a;
        at->other += at->index[l] * nest->loop[l].other;
    }
}

CRUX_INLINE void conv_advance(CRUX_GLOBAL const struct conv_nest *nest, struct conv_cursor *at) {
    for (int l = CONV_LOOPS - 1; l >= 0; l--) {
        at->a += nest->loop[l].a;
        at->other += nest->loop[l].other;
        if (++at->index[l] < nest->loop[l].length) return;
        at->a -= at->index[l] * nest->loop[l].a;
        at->other -= at->index[l] * nest->loop[l].other;
        at->index[l] = 0;
    }
}

CRUX_INLINE int64_t conv_column_in_b(CRUX_GLOBAL const struct conv_product *p, int64_t group, int64_t n) {
    return p->b + group * p->group_b + n / p->panel * p->panel_b + n % p->panel * p->column_b;
}

#ifdef CRUX_ON_HOST
enum { CONV_A, CONV_B, CONV_BIAS, CONV_C }; /* The operands. */

struct conv_args {
    /* For a transpose, with loops over all the cells and taps, and with a stride of one cell in A. */
    struct conv_product product;
    bool transposed;
    enum { CONV_DIRECT, CONV_ANY, CONV_ANY_GRADIENT } method; /* With the last two, a core may use winograd.h. */
    struct field_slide slide[FIELD_AXES];
    int64_t x_from[FIELD_AXES], y_from[FIELD_AXES];
};

/* The first phase has the most rows, and none has no rows. */
int64_t conv_phases(const struct conv_args *args);
struct conv_product conv_phase(const struct conv_args *args, int64_t phase);
#endif

#endif
