/* SPDX-License-Identifier: BSD-3-Clause */
/* Into the planes that the optics take, and out of their padded images. */
#include "codelets/lens/kernels/optics.h"
#include "codelets/lens/observe/order.h"

CRUX_KERNEL void to_planes(LENS_TABLES, int64_t m, int64_t points, CRUX_MATRIX(const double, brightness),
                           CRUX_MATRIX(real, samples)) {
    CRUX_GRID_FOR (e, m * points)
        CRUX_AT(samples, e % m, e / m) = (real)CRUX_AT(brightness, fine_index(LENS_PLAN, (int)(e % m)), e / m);
}

CRUX_KERNEL void from_frames(LENS_TABLES, int64_t points, CRUX_MATRIX(const real, frames), CRUX_MATRIX(double, image)) {
    CRUX_GLOBAL const struct lens_plan *plan = LENS_PLAN;
    CRUX_GRID_FOR (e, points * plan->all.pixels) {
        const int k = (int)(e % plan->all.pixels);
        CRUX_AT(image, k, e / plan->all.pixels) =
            CRUX_AT(frames, k / plan->nx * plan->pitch + k % plan->nx, e / plan->all.pixels);
    }
}
