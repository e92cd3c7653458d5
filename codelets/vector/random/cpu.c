/* SPDX-License-Identifier: BSD-3-Clause */
/* Filling a tile from Philox. */
#include "codelets/vector/random/formula.h"

#include "codelets/vector/random/args.h"

#include <crux/codelet.h>

CRUX_CPU_FUNCTION(vector_random_cpu) {
    const struct random_args p = *(const struct random_args *)task->args;
    const crux_view x = task->operand[0];
    for (int64_t j = 0; j < x.columns; j++) {
        stored *column = (stored *)x.data + j * x.ld;
        const int64_t first = p.corner + strides_offset(p.table, p.dimensions, STRIDES_FROM, j);
        if (p.distribution == CRUX_NORMAL)
            for (int64_t i = 0; i < x.rows; i++) column[i] = random_normal(p.seed, p.stream, first + i * p.row_stride);
        else
            for (int64_t i = 0; i < x.rows; i++) column[i] = random_uniform(p.seed, p.stream, first + i * p.row_stride);
    }
}
