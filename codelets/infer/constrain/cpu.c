/* SPDX-License-Identifier: BSD-3-Clause */
/* Physical parameters from unconstrained ones, on a core. */
#include "codelets/infer/prior.h"

#include "codelets/infer/host.h"

CRUX_CPU_FUNCTION(infer_constrain_cpu) {
    const crux_view table = task->operand[0], z = task->operand[1], x = task->operand[2];
    for (int64_t j = 0; j < z.columns; j++)
        for (int64_t i = 0; i < z.rows; i++) {
            const double *p = column_of(table, i);
            column_of(x, j)[i] = prior_x_of_y(p, prior_y(p, column_of(z, j)[i]).value);
        }
}
