/* SPDX-License-Identifier: BSD-3-Clause */
/* The optimiser's step for a block of starts, on a core. */
#include "codelets/infer/ascend/formula.h"

#include "codelets/infer/host.h"

CRUX_CPU_FUNCTION(infer_ascend_cpu) {
    const struct ascent a = *(const struct ascent *)task->args;
    const crux_view logp = task->operand[0], gradient = task->operand[1], z = task->operand[2],
                    state = task->operand[3], history = task->operand[4];
    for (int64_t j = 0; j < z.columns; j++) {
        const double best =
            ascend(NULL, a, z.rows, *column_of(logp, j), column_of(gradient, j), column_of(z, j), column_of(state, j));
        if (history.data) column_of(history, j)[a.slot] = best;
    }
}
