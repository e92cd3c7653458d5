/* SPDX-License-Identifier: BSD-3-Clause */
/* To and from the layout in which VkFFT works. Its lines are `pitch` reals apart: for an even n0 they are padded to the
 * spectrum's length, and for an odd one they hold n0 complex numbers. A work item writes one of `to`'s elements. */
#include <crux/device/dialect.h>

#define PARAMETERS                                                                                                     \
    int64_t n0, int64_t n1, int64_t n2, int64_t pitch, int64_t rows, int64_t columns, CRUX_MATRIX(const real, from),   \
        CRUX_MATRIX(real, to)

CRUX_KERNEL void load_values(PARAMETERS) {
    const int64_t step = 1 + n0 % 2;
    CRUX_GRID_FOR (e, rows * columns) {
        const int64_t row = e % rows, column = e / rows, line = row / pitch, i = row % pitch;
        CRUX_AT(to, row, column) = i % step == 0 && i / step < n0 ? CRUX_AT(from, line * n0 + i / step, column) : 0;
    }
}

CRUX_KERNEL void store_values(PARAMETERS) {
    const int64_t step = 1 + n0 % 2;
    CRUX_GRID_FOR (e, rows * columns) {
        const int64_t row = e % rows, column = e / rows;
        CRUX_AT(to, row, column) = CRUX_AT(from, row / n0 * pitch + row % n0 * step, column);
    }
}

/* What lies beyond the spectrum's half is the conjugate of the opposite frequency. */
CRUX_KERNEL void load_spectrum(PARAMETERS) {
    const int64_t kept = n0 / 2 + 1;
    CRUX_GRID_FOR (e, rows * columns) {
        const int64_t row = e % rows, column = e / rows, line = row / pitch, k = row % pitch / 2, part = row % 2;
        const int64_t opposite = (n1 - line % n1) % n1 + (n2 - line / n1) % n2 * n1;
        const real value = CRUX_AT(from, 2 * (k < kept ? line * kept + k : opposite * kept + n0 - k) + part, column);
        CRUX_AT(to, row, column) = k >= kept && part ? -value : value;
    }
}

CRUX_KERNEL void store_spectrum(PARAMETERS) {
    const int64_t length = 2 * (n0 / 2 + 1);
    CRUX_GRID_FOR (e, rows * columns) {
        const int64_t row = e % rows, column = e / rows;
        CRUX_AT(to, row, column) = CRUX_AT(from, row / length * pitch + row % length, column);
    }
}
