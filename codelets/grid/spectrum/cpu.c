/* SPDX-License-Identifier: BSD-3-Clause */
/* The eigenvalues, by one transform of the whole circulant. */
#include "codelets/grid/args.h"
#include "codelets/grid/spectrum/formula.h"

CRUX_CPU_FUNCTION(grid_spectrum_cpu) {
    const struct grid_args *p = task->args;
    const int64_t *m = p->m.n;
    const crux_view kernel = task->operand[0], eigenvalues = task->operand[1], inverse = task->operand[2];
    const crux_view values = crux_scratch(task, task->type, crux_fft_value_rows(p->m), 1);
    const crux_view spectrum = crux_scratch(task, task->type, crux_fft_spectrum_rows(p->m), 1);
    if (!values.data || !spectrum.data) return;
    for (int64_t e = 0; e < values.rows; e++)
        CRUX_VIEW_AT(real, values, e, 0) = CRUX_VIEW_AT(real, kernel, grid_lag_of(e, m[0], m[0], m[1], m[2]), 0);
    if (!crux_cpu_fft_forward(task, p->m, values, spectrum)) return;
    for (int64_t lag = 0; lag < kernel.rows; lag++) {
        const real eigenvalue = CRUX_VIEW_AT(real, spectrum, grid_frequency_of(lag, m[0], m[1], m[2]), 0);
        CRUX_VIEW_AT(real, eigenvalues, lag, 0) = eigenvalue;
        if (inverse.data) CRUX_VIEW_AT(real, inverse, lag, 0) = grid_inverse_eigenvalue(eigenvalue, (real)p->shift);
    }
}
