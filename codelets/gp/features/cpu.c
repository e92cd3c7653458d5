/* SPDX-License-Identifier: BSD-3-Clause */
/* Features, an input at a time. */
#include "codelets/gp/features/formula.h"

#include <crux/codelet.h>
#include <string.h>

CRUX_CPU_FUNCTION(gp_features_cpu) {
    const double *args = task->args;
    const crux_view x = task->operand[0], features = task->operand[1];
    for (int64_t k = 0; k < (int64_t)args[0]; k++) {
        double input[GP_INPUT_FIELDS]; /* A copy, which the compiler knows that no store changes. */
        memcpy(input, args + 1 + k * GP_INPUT_FIELDS, sizeof input);
        const double *restrict column = (const double *)x.data + (int64_t)input[GP_INPUT_COLUMN] * x.ld;
        stored *restrict out = (stored *)features.data + (int64_t)input[GP_INPUT_FEATURE] * features.ld;
        if (input[GP_INPUT_PERIOD] == 0) {
#pragma omp simd
            for (int64_t i = 0; i < x.rows; i++) gp_plain_feature(input, column[i], out + i);
        } else {
#pragma omp simd
            for (int64_t i = 0; i < x.rows; i++) gp_periodic_features(input, column[i], out + i, features.ld);
        }
    }
}
