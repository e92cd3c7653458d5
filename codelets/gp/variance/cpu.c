/* SPDX-License-Identifier: BSD-3-Clause */
/* Prior variances, a row at a time. */
#include "codelets/gp/program.h"
#include "codelets/gp/variance/formula.h"

CRUX_CPU_FUNCTION(gp_variance_cpu) {
    const struct gp_args *p = task->args;
    const crux_view a = task->operand[0], out = task->operand[1];
    for (int64_t i = 0; i < a.rows; i++)
        gp_variance((const real *)&p->table, p->ops, (const real *)a.data + i, a.ld, (real *)out.data + i, out.ld);
}
