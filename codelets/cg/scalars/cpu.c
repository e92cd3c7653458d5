/* SPDX-License-Identifier: BSD-3-Clause */
/* The scalar recurrences, a column at a time. */
#include "codelets/cg/scalars/formula.h"

#include <crux/codelet.h>

static void step(double *state, double pq, double *quadrature) {
    double fall = 0;
    if (cg_probe_steps(state, pq))
        for (int shift = 0; shift < CRUX_CG_SHIFTS; shift++) fall += cg_shift_step(state, pq, quadrature, shift);
    cg_step(state, pq, quadrature, fall);
}

CRUX_CPU_FUNCTION(cg_scalars_cpu) {
    const crux_view *in = task->operand;
    for (int64_t j = 0; j < in[0].columns; j++) {
        const double *sums = &CRUX_VIEW_AT(const double, in[0], 0, j);
        double *state = &CRUX_VIEW_AT(double, in[1], 0, j);
        if (in[2].data)
            step(state, sums[CRUX_CG_XY], &CRUX_VIEW_AT(double, in[2], 0, j));
        else
            cg_turn(state, sums[CRUX_CG_XY], sums[CRUX_CG_XX]);
    }
}
