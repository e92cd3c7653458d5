/* SPDX-License-Identifier: BSD-3-Clause */
/* A pixel with the noise of its background and of its own photons, both Gaussian. */
#ifndef CRUX_CODELETS_LENS_NOISE_FORMULA_H
#define CRUX_CODELETS_LENS_NOISE_FORMULA_H

#include <crux/device/philox.h>

CRUX_INLINE double noisy_pixel(double flux, double variance, double shot, uint64_t seed, uint64_t stream,
                               int64_t index) {
    const double photons = flux > 0 ? flux * shot : 0;
    return flux + crux_sqrt(variance + photons) * crux_draw_normal(seed, stream, (uint64_t)index);
}

#endif
