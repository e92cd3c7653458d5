/* SPDX-License-Identifier: BSD-3-Clause */
/* Rows by their indices, and the adjoint, on a core. */
#include "codelets/tensor/gather/formula.h"

#include <crux/codelet.h>

CRUX_INLINE void move_row(bool adjoint, int64_t channels, int64_t stride, float *restrict value, float *restrict row) {
    if (adjoint) {
#pragma omp simd
        for (int64_t c = 0; c < channels; c++) value[c * stride] += row[c];
    } else {
#pragma omp simd
        for (int64_t c = 0; c < channels; c++) row[c] = value[c * stride];
    }
}

CRUX_CPU_FUNCTION(tensor_gather_cpu) {
    const struct gather_args *p = task->args;
    const int64_t *index = &CRUX_VIEW_AT(int64_t, task->operand[GATHER_INDICES], p->indices, 0);
    float *row = &CRUX_VIEW_AT(float, task->operand[GATHER_ROWS], p->rows, 0);
    for (int64_t sample = 0; sample < p->samples; sample++)
        for (int64_t i = 0; i < p->each; i++, index++, row += p->channels) {
            const int64_t source = gather_source(p, *index);
            if (source < 0) continue;
            float *value = &CRUX_VIEW_AT(float, task->operand[GATHER_VALUES], gather_place(p, sample, source, 0), 0);
            if (p->stride[2] == 1)
                move_row(p->adjoint, p->channels, 1, value, row);
            else
                move_row(p->adjoint, p->channels, p->stride[2], value, row);
        }
}
