/* SPDX-License-Identifier: BSD-3-Clause */
/* LAUUM by LAPACKE. */
#include "codelets/blas/cpu.h"

#include <lapacke.h>

CRUX_CPU_FUNCTION(blas_lauum_cpu) {
    LAPACKE(lauum)(LAPACK_COL_MAJOR, 'L', (int)task->operand[0].rows, BLAS_MATRIX(task->operand[0]));
}
