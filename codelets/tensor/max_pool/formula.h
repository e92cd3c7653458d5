/* SPDX-License-Identifier: BSD-3-Clause */
/* Max pooling and its adjoint: which cells a window has, and which of them it takes. */
#ifndef CRUX_CODELETS_TENSOR_MAX_POOL_FORMULA_H
#define CRUX_CODELETS_TENSOR_MAX_POOL_FORMULA_H

#include "codelets/tensor/field.h"

struct pool_args {
    int64_t adjoint, has_which;
    struct field_slide slide[FIELD_AXES];
    struct field fine, coarse, which; /* The last has the cells of `coarse`. */
};

enum { POOL_FINE, POOL_COARSE, POOL_WHICH }; /* The operands. */

/* The taps [first, end) of a window along one axis that lie in the fine field, and where tap 0 would lie. */
struct pool_taps {
    int64_t first, end, start;
};

CRUX_INLINE void pool_find_taps(CRUX_GLOBAL const struct pool_args *p, int axis, int64_t window,
                                struct pool_taps *taps) {
    const struct field_slide s = p->slide[axis];
    const int64_t start = (p->coarse.axis[axis].from + window) * s.stride - s.padding - p->fine.axis[axis].from;
    const int64_t left = p->fine.axis[axis].length - start;
    taps->first = start < 0 ? field_ceiling(-start, s.dilation) : 0;
    taps->end = (s.taps - 1) * s.dilation < left ? s.taps : field_ceiling(left, s.dilation);
    taps->start = start;
}

CRUX_INLINE int32_t pool_number(CRUX_GLOBAL const struct pool_args *p, int64_t i, int64_t j, int64_t k) {
    return (int32_t)((i * p->slide[1].taps + j) * p->slide[2].taps + k);
}

/* Where a tap lies, from the fine field's corner. */
CRUX_INLINE int64_t pool_place(CRUX_GLOBAL const struct pool_args *p, int axis, struct pool_taps taps, int64_t tap) {
    return (taps.start + tap * p->slide[axis].dilation) * p->fine.axis[axis].stride;
}

/* As in PyTorch, a tie stays with the earlier cell, and a NaN always wins. */
CRUX_INLINE int pool_wins(float value, float largest) {
    return (value > largest) | (value != value); /* NOLINT(misc-redundant-expression) */
}

#endif
