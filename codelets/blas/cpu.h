/* SPDX-License-Identifier: BSD-3-Clause */
/* CBLAS and LAPACKE in the precision that a cpu.c is compiled for. */
#ifndef CRUX_CODELETS_BLAS_CPU_H
#define CRUX_CODELETS_BLAS_CPU_H

#include "codelets/blas/args.h"

#include <cblas.h>
#include <crux/device/dialect.h>

#if CRUX_REAL_BITS == 64
#define CBLAS(name) cblas_d##name
#define LAPACKE(name) LAPACKE_d##name##_work
#else
#define CBLAS(name) cblas_s##name
#define LAPACKE(name) LAPACKE_s##name##_work
#endif

#define BLAS_MATRIX(view) (real *)(view).data + (view).offset, (int)(view).ld
#define BLAS_TRANSPOSE(t) ((t) == CRUX_PLAIN ? CblasNoTrans : CblasTrans)
#define BLAS_SIDE(s) ((s) == CRUX_LEFT ? CblasLeft : CblasRight)

/* The arguments that TRSM and TRMM share. */
#define BLAS_TRIANGULAR(side, t, alpha, l, b)                                                                          \
    CblasColMajor, BLAS_SIDE(side), CblasLower, BLAS_TRANSPOSE(t), CblasNonUnit, (int)(b).rows, (int)(b).columns,      \
        (real)(alpha), BLAS_MATRIX(l), BLAS_MATRIX(b)

#endif
