/* SPDX-License-Identifier: BSD-3-Clause */
/* Features: a work item for each row and input. */
#include "codelets/gp/features/formula.h"

CRUX_KERNEL void features(int64_t rows, int64_t inputs, CRUX_MATRIX(const double, table), CRUX_MATRIX(const double, x),
                          CRUX_MATRIX(stored, out)) {
    CRUX_GRID_FOR (e, rows * inputs) {
        const int64_t i = e % rows;
        CRUX_GLOBAL const double *input = &CRUX_AT(table, e / rows * GP_INPUT_FIELDS, 0);
        const double value = CRUX_AT(x, i, (int64_t)input[GP_INPUT_COLUMN]);
        CRUX_GLOBAL stored *first = &CRUX_AT(out, i, (int64_t)input[GP_INPUT_FEATURE]);
        if (input[GP_INPUT_PERIOD] == 0)
            gp_plain_feature(input, value, first);
        else
            gp_periodic_features(input, value, first, out_ld);
    }
}
