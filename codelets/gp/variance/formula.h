/* SPDX-License-Identifier: BSD-3-Clause */
/* A row with itself. Every stationary leaf is then its coefficient. What `white` adds is carried through the program
 * beside the value, since the difference of two runs would lose a small one. */
#ifndef CRUX_CODELETS_GP_VARIANCE_FORMULA_H
#define CRUX_CODELETS_GP_VARIANCE_FORMULA_H

#include "codelets/gp/formula.h"

/* The pair for every op. */
CRUX_INLINE void gp_op_variances(CRUX_GLOBAL const real *table, int ops, CRUX_GLOBAL const real *a, int64_t lda,
                                 real *values, real *whites) {
    real value = 0, white = 0;
    for (int o = 0; o < ops; o++) {
        const struct gp_op op = gp_op_at(table, o);
        if (op.kind == CRUX_GP_SUM) {
            white += whites[op.left];
            value += values[op.left];
        } else if (op.kind == CRUX_GP_PRODUCT) {
            white = whites[op.left] * (value + white) + values[op.left] * white;
            value *= values[op.left];
        } else {
            real shape = op.kind == CRUX_GP_LINEAR || op.kind == CRUX_GP_WHITE ? 0 : 1;
            for (int f = op.feature; op.kind == CRUX_GP_LINEAR && f < op.feature + op.inputs; f++)
                shape += a[f * lda] * a[f * lda];
            value = op.coefficient * shape;
            white = op.kind == CRUX_GP_WHITE ? op.coefficient : 0;
        }
        values[o] = value;
        whites[o] = white;
    }
}

CRUX_INLINE void gp_variance(CRUX_GLOBAL const real *table, int ops, CRUX_GLOBAL const real *a, int64_t lda,
                             CRUX_GLOBAL real *out, int64_t ld) {
    real values[CRUX_GP_MAX_OPS], whites[CRUX_GP_MAX_OPS];
    gp_op_variances(table, ops, a, lda, values, whites);
    out[0] = values[ops - 1];
    out[ld] = whites[ops - 1];
}

#endif
