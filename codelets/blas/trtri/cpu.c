/* SPDX-License-Identifier: BSD-3-Clause */
/* TRTRI by halves, since LAPACK's own spends most of a tile in matrix-vector products, at a third of the speed. */
#include "codelets/blas/cpu.h"

#include <lapacke.h>
#include <string.h>

enum { LEAF = 32 };

static void invert(crux_view l) {
    if (l.rows <= LEAF) {
        LAPACKE(trtri)(LAPACK_COL_MAJOR, 'L', 'N', (int)l.rows, BLAS_MATRIX(l));
        return;
    }
    const int64_t m = l.rows / 16 * 8, rest = l.rows - m;
    const crux_view first = crux_view_block(l, 0, 0, m, m), second = crux_view_block(l, m, m, rest, rest);
    const crux_view below = crux_view_block(l, m, 0, rest, m);
    invert(second);
    CBLAS(trmm)(BLAS_TRIANGULAR(CRUX_LEFT, CRUX_PLAIN, 1, second, below));
    CBLAS(trsm)(BLAS_TRIANGULAR(CRUX_RIGHT, CRUX_PLAIN, -1, first, below));
    invert(first);
}

CRUX_CPU_FUNCTION(blas_trtri_cpu) {
    const crux_view l = task->operand[0];
    invert(l);
    for (int64_t j = 1; j < l.columns; j++) memset((real *)l.data + j * l.ld, 0, j * sizeof(real));
}
