/* SPDX-License-Identifier: BSD-3-Clause */
/* The diagonal's part of a gradient, a row at a time. */
#include "codelets/gp/program.h"
#include "codelets/gp/variance_gradient/formula.h"

CRUX_CPU_FUNCTION(gp_variance_gradient_cpu) {
    const struct gp_args *p = task->args;
    const crux_view a = task->operand[0], slopes = task->operand[1], out = task->operand[2];
    double *sums = out.data;
    real slope[CRUX_GP_MAX_OPS];
    for (int64_t i = 0; i < a.rows; i++) {
        const real on_white = CRUX_VIEW_AT(real, slopes, i, 1);
        gp_variance_slopes((const real *)&p->table, p->ops, (const real *)a.data + i, a.ld,
                           CRUX_VIEW_AT(real, slopes, i, 0), on_white, slope);
        for (int o = 0; o < p->ops; o++) sums[crux_gp_slot_coefficient(o)] += slope[o];
        sums[out.rows - 1] += on_white;
    }
}
