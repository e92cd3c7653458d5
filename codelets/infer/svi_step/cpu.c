/* SPDX-License-Identifier: BSD-3-Clause */
/* The optimiser's step for the variational Gaussian, on a core. */
#include "codelets/infer/svi_step/formula.h"

#include "codelets/infer/host.h"
#include "codelets/infer/svi_step/args.h"

CRUX_CPU_FUNCTION(infer_svi_step_cpu) {
    const struct svi_step_args *p = task->args;
    const crux_view q = task->operand[0], sums = task->operand[1], history = task->operand[2];
    const double elbo = svi_step(p->ascent, p->dimension, p->draws, q.data, q.ld, sums.data, sums.ld);
    if (history.data) column_of(history, 0)[p->ascent.slot] = elbo;
}
