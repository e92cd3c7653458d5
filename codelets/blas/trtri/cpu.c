/* SPDX-License-Identifier: BSD-3-Clause */
/* TRTRI, with zeros above the diagonal. */
#include "codelets/blas/trtri/halves.h"

#include <string.h>

CRUX_CPU_FUNCTION(blas_trtri_cpu) {
    const crux_view l = task->operand[0];
    trtri_by_halves(l);
    for (int64_t j = 1; j < l.columns; j++) memset((real *)l.data + j * l.ld, 0, j * sizeof(real));
}
