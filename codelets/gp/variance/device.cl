/* SPDX-License-Identifier: BSD-3-Clause */
/* Prior variances: a work item a row. */
#include "codelets/gp/variance/formula.h"

CRUX_KERNEL void variance(int64_t rows, int64_t ops, CRUX_MATRIX(const real, table), CRUX_MATRIX(const real, a),
                          CRUX_MATRIX(real, out)) {
    CRUX_GRID_FOR (i, rows)
        gp_variance(&CRUX_AT(table, 0, 0), (int)ops, &CRUX_AT(a, i, 0), a_ld, &CRUX_AT(out, i, 0), out_ld);
}
