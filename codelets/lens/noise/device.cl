/* SPDX-License-Identifier: BSD-3-Clause */
/* Adding noise to images, on a device. */
#include "codelets/lens/noise/formula.h"

CRUX_KERNEL void add_noise(int64_t pixels, int64_t count, int64_t seed, int64_t stream, int64_t first,
                           CRUX_MATRIX(const double, noise), CRUX_MATRIX(double, images)) {
    CRUX_GRID_FOR (e, pixels * count) {
        const int64_t i = e % pixels, j = e / pixels;
        CRUX_AT(images, i, j) = noisy_pixel(CRUX_AT(images, i, j), CRUX_AT(noise, i, 0), CRUX_AT(noise, i, 1), seed,
                                            stream, first * pixels + e);
    }
}
