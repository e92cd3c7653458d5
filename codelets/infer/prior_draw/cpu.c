/* SPDX-License-Identifier: BSD-3-Clause */
/* Points drawn from their priors, on a core. */
#include "codelets/infer/prior_draw/formula.h"

#include "codelets/infer/host.h"
#include "codelets/infer/prior_draw/args.h"

CRUX_CPU_FUNCTION(infer_prior_draw_cpu) {
    const struct prior_draw_args p = *(const struct prior_draw_args *)task->args;
    const crux_view table = task->operand[0], x = task->operand[1];
    for (int64_t j = 0; j < x.columns; j++)
        for (int64_t i = 0; i < x.rows; i++)
            column_of(x, j)[i] =
                prior_quantile(column_of(table, i), crux_draw_uniform(p.seed, p.stream, (p.first + j) * x.rows + i));
}
