/* SPDX-License-Identifier: BSD-3-Clause */
/* GEMM by CBLAS. */
#include "codelets/blas/cpu.h"

/* GEMM first copies all of A, which for so few columns of C costs more than reading it once a column. */
enum { FEW_COLUMNS = 2 };

CRUX_CPU_FUNCTION(blas_gemm_cpu) {
    const struct blas_args *p = task->args;
    const crux_view a = task->operand[0], b = task->operand[1], c = task->operand[2];
    if (c.columns <= FEW_COLUMNS && p->tb == CRUX_PLAIN && p->beta != 0) {
        for (int64_t j = 0; j < c.columns; j++) CBLAS(gemv)
        (CblasColMajor, BLAS_TRANSPOSE(p->ta), (int)a.rows, (int)a.columns, (real)p->alpha, BLAS_MATRIX(a),
         (const real *)b.data + j * b.ld, 1, (real)p->beta, (real *)c.data + j * c.ld, 1);
        return;
    }
    CBLAS(gemm)
    (CblasColMajor, BLAS_TRANSPOSE(p->ta), BLAS_TRANSPOSE(p->tb), (int)c.rows, (int)c.columns,
     (int)(p->ta ? a.rows : a.columns), (real)p->alpha, BLAS_MATRIX(a), BLAS_MATRIX(b), (real)p->beta, BLAS_MATRIX(c));
}
