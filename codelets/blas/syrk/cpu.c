/* SPDX-License-Identifier: BSD-3-Clause */
/* SYRK by CBLAS. */
#include "codelets/blas/cpu.h"

CRUX_CPU_FUNCTION(blas_syrk_cpu) {
    const struct blas_args *p = task->args;
    const crux_view a = task->operand[0], c = task->operand[1];
    CBLAS(syrk)
    (CblasColMajor, CblasLower, BLAS_TRANSPOSE(p->ta), (int)c.rows, (int)(p->ta ? a.rows : a.columns), (real)p->alpha,
     BLAS_MATRIX(a), (real)p->beta, BLAS_MATRIX(c));
}
