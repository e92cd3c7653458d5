/* SPDX-License-Identifier: BSD-3-Clause */
/* y += alpha x. */
#include <crux/device/dialect.h>

CRUX_KERNEL void axpy(int64_t rows, int64_t columns, real alpha, CRUX_MATRIX(const real, x), CRUX_MATRIX(real, y)) {
    CRUX_GRID_FOR (e, rows * columns) CRUX_AT(y, e % rows, e / rows) += alpha * CRUX_AT(x, e % rows, e / rows);
}
