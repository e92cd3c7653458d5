/* SPDX-License-Identifier: BSD-3-Clause */
/* The lags' coordinates along one axis. The task is always in float64. */
#include <crux/device/dialect.h>

CRUX_KERNEL void coordinates(int64_t rows, int64_t stride, int64_t count, real step, CRUX_MATRIX(real, lags)) {
    CRUX_GRID_FOR (e, rows) CRUX_AT(lags, e, 0) = (real)(e / stride % count) * step;
}
