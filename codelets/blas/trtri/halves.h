/* SPDX-License-Identifier: BSD-3-Clause */
/* TRTRI by halves, since LAPACK's own spends most of a tile in matrix-vector products, at a third of the speed. */
#ifndef CRUX_CODELETS_BLAS_TRTRI_HALVES_H
#define CRUX_CODELETS_BLAS_TRTRI_HALVES_H

#include "codelets/blas/cpu.h"

#include <lapacke.h>

enum { TRTRI_LEAF = 32 };

static inline void trtri_by_halves(crux_view l) {
    if (l.rows <= TRTRI_LEAF) {
        LAPACKE(trtri)(LAPACK_COL_MAJOR, 'L', 'N', (int)l.rows, BLAS_MATRIX(l));
        return;
    }
    const int64_t m = l.rows / 16 * 8, rest = l.rows - m;
    const crux_view first = crux_view_block(l, 0, 0, m, m), second = crux_view_block(l, m, m, rest, rest);
    const crux_view below = crux_view_block(l, m, 0, rest, m);
    trtri_by_halves(second);
    CBLAS(trmm)(BLAS_TRIANGULAR(CRUX_LEFT, CRUX_PLAIN, 1, second, below));
    CBLAS(trsm)(BLAS_TRIANGULAR(CRUX_RIGHT, CRUX_PLAIN, -1, first, below));
    trtri_by_halves(first);
}

#endif
