/* SPDX-License-Identifier: BSD-3-Clause */
/* POTRF by LAPACKE. */
#include "codelets/blas/cpu.h"

#include "codelets/blas/potrf/failure.h"

#include <lapacke.h>

CRUX_CPU_FUNCTION(blas_potrf_cpu) {
    const crux_view a = task->operand[0];
    int64_t row = LAPACKE(potrf)(LAPACK_COL_MAJOR, 'L', (int)a.rows, BLAS_MATRIX(a));
    /* OpenBLAS lets a pivot that is not a number pass. */
    for (int64_t i = 0; row == 0 && i < a.rows; i++)
        if (!(((const real *)a.data)[i + i * a.ld] > 0)) row = i + 1;
    potrf_report(task, row);
}
