/* SPDX-License-Identifier: BSD-3-Clause */
/* Copying a box, a column at a time. */
#include "codelets/vector/copy/args.h"

#include <crux/codelet.h>
#include <string.h>

#if CRUX_REAL_BITS == 64
typedef float other;
#else
typedef double other;
#endif

CRUX_CPU_FUNCTION(vector_copy_cpu) {
    const struct copy_args *p = task->args;
    const crux_view from = task->operand[0], to = task->operand[1];
    for (int64_t j = 0; j < p->columns; j++) {
        const int64_t at =
            p->from_row + (p->from_column + strides_offset(p->table, p->dimensions, STRIDES_FROM, j)) * from.ld;
        real *column = (real *)to.data + p->to_row +
                       (p->to_column + strides_offset(p->table, p->dimensions, STRIDES_TO, j)) * to.ld;
        if (from.type == to.type)
            memmove(column, (const real *)from.data + at, p->rows * sizeof(real));
        else
            for (int64_t i = 0; i < p->rows; i++) column[i] = (real)((const other *)from.data)[at + i];
    }
}
