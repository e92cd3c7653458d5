/* SPDX-License-Identifier: BSD-3-Clause */
/* The lags' coordinates. */
#include <crux/grid.h>

CRUX_CPU_FUNCTION(grid_lags_cpu) {
    const crux_grid *grid = task->args;
    const crux_view lags = task->operand[0];
    const crux_fft_shape m = crux_grid_circulant(grid);
    for (int64_t a = 0, stride = 1; a < grid->axes; stride *= m.n[a++] / 2 + 1)
        for (int64_t e = 0; e < lags.rows; e++)
            CRUX_VIEW_AT(double, lags, e, a) = (double)(e / stride % (m.n[a] / 2 + 1)) * grid->axis[a].step;
}
