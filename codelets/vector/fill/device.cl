/* SPDX-License-Identifier: BSD-3-Clause */
/* Filling a tile. */
#include <crux/device/dialect.h>

CRUX_KERNEL void fill(int64_t rows, int64_t columns, real value, CRUX_MATRIX(real, x)) {
    CRUX_GRID_FOR (e, rows * columns) CRUX_AT(x, e % rows, e / rows) = value;
}
