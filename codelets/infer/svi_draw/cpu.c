/* SPDX-License-Identifier: BSD-3-Clause */
/* Reparameterised draws of the variational Gaussian, on a core. */
#include "codelets/infer/svi_draw/formula.h"

#include "codelets/infer/host.h"
#include "codelets/infer/svi_draw/args.h"

CRUX_CPU_FUNCTION(infer_svi_draw_cpu) {
    const struct svi_draw_args *p = task->args;
    const crux_view frame = task->operand[0], q = task->operand[1], z = task->operand[2], noise = task->operand[3];
    double *u = crux_scratch(task, CRUX_FLOAT64, z.rows, 1).data;
    for (int64_t j = 0; u && j < z.columns; j++)
        svi_draw(p->seed, p->stream, p->first + j, z.rows, frame.data, frame.ld, q.data, u, column_of(z, j),
                 column_of(noise, j));
}
