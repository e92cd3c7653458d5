/* SPDX-License-Identifier: BSD-3-Clause */
/* The product of spectra: a complex number a work item. */
#include <crux/device/dialect.h>

CRUX_KERNEL void product(int64_t numbers, int64_t columns, real real_scale, real imaginary_scale,
                         CRUX_MATRIX(const real, filter), CRUX_MATRIX(const real, from), CRUX_MATRIX(real, to)) {
    CRUX_GRID_FOR (e, numbers * columns) {
        const int64_t i = 2 * (e % numbers), j = e / numbers;
        const real a = real_scale * CRUX_AT(filter, i, j), b = imaginary_scale * CRUX_AT(filter, i + 1, j);
        const real x = CRUX_AT(from, i, j), y = CRUX_AT(from, i + 1, j);
        CRUX_AT(to, i, j) = a * x - b * y;
        CRUX_AT(to, i + 1, j) = a * y + b * x;
    }
}
