/* SPDX-License-Identifier: BSD-3-Clause */
/* Adding the priors to a log likelihood and its gradient, on a core. */
#include "codelets/infer/add_prior/formula.h"

#include "codelets/infer/host.h"

CRUX_CPU_FUNCTION(infer_add_prior_cpu) {
    const int64_t in_z = *(const int64_t *)task->args;
    const crux_view table = task->operand[0], points = task->operand[1], logp = task->operand[2],
                    gradient = task->operand[3];
    for (int64_t j = 0; j < points.columns; j++)
        add_prior(NULL, in_z, points.rows, table.data, table.ld, column_of(points, j), column_of(logp, j),
                  column_of(gradient, j));
}
