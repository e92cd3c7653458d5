/* SPDX-License-Identifier: BSD-3-Clause */
/* Rows by their indices, and the adjoint: which row of the values each row of the result shows. */
#ifndef CRUX_CODELETS_TENSOR_GATHER_FORMULA_H
#define CRUX_CODELETS_TENSOR_GATHER_FORMULA_H

#include <crux/device/dialect.h>

enum { GATHER_VALUES, GATHER_INDICES, GATHER_ROWS }; /* The operands. */

struct gather_args {
    int64_t adjoint;
    int64_t samples, each, channels; /* The result has `each` rows a sample. */
    int64_t first, held;             /* The values have the rows [first, first + held). */
    int64_t values, stride[3];
    int64_t indices, rows; /* Their offsets. */
};
#define GATHER_ARGS CRUX_GLOBAL const struct gather_args *

/* Counted from `first`; -1 if the values do not have it. */
CRUX_INLINE int64_t gather_source(GATHER_ARGS p, int64_t index) {
    return index >= p->first && index < p->first + p->held ? index - p->first : -1;
}

CRUX_INLINE int64_t gather_place(GATHER_ARGS p, int64_t sample, int64_t source, int64_t channel) {
    return p->values + sample * p->stride[0] + source * p->stride[1] + channel * p->stride[2];
}

#endif
