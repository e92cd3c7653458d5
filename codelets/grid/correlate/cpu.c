/* SPDX-License-Identifier: BSD-3-Clause */
/* The correlation, a column at a time. */
#include "codelets/grid/args.h"
#include "codelets/grid/correlate/formula.h"

#include <string.h>

static bool transform(const crux_task *task, const real *field, crux_view values, crux_view spectrum) {
    const struct grid_args *p = task->args;
    const int64_t *n = p->n, *m = p->m.n;
    for (int64_t line = 0; line < n[1] * n[2]; line++)
        memcpy(&CRUX_VIEW_AT(real, values, m[0] * (line % n[1] + m[1] * (line / n[1])), 0), field + line * n[0],
               n[0] * sizeof(real));
    return crux_cpu_fft_forward(task, p->m, values, spectrum);
}

CRUX_CPU_FUNCTION(grid_correlate_cpu) {
    const struct grid_args *p = task->args;
    const crux_view u = task->operand[0], v = task->operand[1], slopes = task->operand[2];
    const int64_t rows = crux_fft_spectrum_rows(p->m), *n = p->n, *m = p->m.n;
    const crux_view values = crux_scratch(task, task->type, crux_fft_value_rows(p->m), 1);
    const crux_view a = crux_scratch(task, task->type, rows, 1), b = crux_scratch(task, task->type, rows, 1);
    const crux_view total = crux_scratch(task, task->type, rows, 1);
    if (!values.data || !a.data || !b.data || !total.data) return;
    const real *of_u = a.data, *of_v = b.data;
    real *sum = memset(total.data, 0, rows * sizeof(real));
    memset(values.data, 0, values.rows * sizeof(real));
    for (int64_t j = 0; j < u.columns; j++) {
        if (!transform(task, &CRUX_VIEW_AT(real, u, 0, j), values, a) ||
            !transform(task, &CRUX_VIEW_AT(real, v, 0, j), values, b))
            return;
        for (int64_t k = 0; k < rows; k += 2) sum[k] += of_u[k] * of_v[k] + of_u[k + 1] * of_v[k + 1];
    }
    if (!crux_cpu_fft_backward(task, p->m, total, values)) return;
    for (int64_t lag = 0; lag < slopes.rows; lag++)
        CRUX_VIEW_AT(real, slopes, lag, 0) = grid_fold_lag(n[0], n[1], n[2], m[0], m[1], m[2], lag, values.data);
}
