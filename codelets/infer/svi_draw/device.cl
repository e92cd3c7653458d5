/* SPDX-License-Identifier: BSD-3-Clause */
/* Reparameterised draws of the variational Gaussian, on a device. */
#include "codelets/infer/svi_draw/formula.h"

CRUX_KERNEL void draw_points(int64_t seed, int64_t stream, int64_t first, int64_t d, CRUX_MATRIX(const double, frame),
                             CRUX_MATRIX(const double, q), CRUX_MATRIX(double, u), CRUX_MATRIX(double, z),
                             CRUX_MATRIX(double, noise)) {
    const int64_t j = CRUX_GROUP_X;
    svi_draw(seed, stream, first + j, d, &CRUX_AT(frame, 0, 0), frame_ld, &CRUX_AT(q, 0, 0), &CRUX_AT(u, 0, j),
             &CRUX_AT(z, 0, j), &CRUX_AT(noise, 0, j));
}
