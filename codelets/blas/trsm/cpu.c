/* SPDX-License-Identifier: BSD-3-Clause */
/* TRSM by CBLAS. */
#include "codelets/blas/cpu.h"

CRUX_CPU_FUNCTION(blas_trsm_cpu) {
    const struct blas_args *p = task->args;
    CBLAS(trsm)(BLAS_TRIANGULAR(p->side, p->ta, p->alpha, task->operand[0], task->operand[1]));
}
