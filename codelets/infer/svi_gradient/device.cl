/* SPDX-License-Identifier: BSD-3-Clause */
/* The ELBO and its gradient, summed over a block of draws, on a device. */
#include "codelets/infer/svi_gradient/formula.h"

CRUX_KERNEL void find_terms(double reference, int64_t d, CRUX_MATRIX(const double, logp),
                            CRUX_MATRIX(const double, gradient), CRUX_MATRIX(const double, noise),
                            CRUX_MATRIX(const double, frame), CRUX_MATRIX(const double, q),
                            CRUX_MATRIX(double, terms)) {
    CRUX_SHARED double work[CRUX_GROUP_SIZE];
    const int64_t k = CRUX_GROUP_X;
    svi_terms(work, d, CRUX_AT(logp, 0, k) - reference, &CRUX_AT(gradient, 0, k), &CRUX_AT(noise, 0, k),
              &CRUX_AT(frame, 0, 0), frame_ld, &CRUX_AT(q, 0, 0), &CRUX_AT(terms, 0, k));
}

CRUX_KERNEL void sum_terms(int64_t d, int64_t n, CRUX_MATRIX(const double, terms), CRUX_MATRIX(const double, noise),
                           CRUX_MATRIX(const double, q), CRUX_MATRIX(double, sums)) {
    CRUX_GRID_FOR (e, (d + 2) * (d + 1))
        svi_sum(d, n, e % (d + 2), e / (d + 2), &CRUX_AT(terms, 0, 0), &CRUX_AT(noise, 0, 0), noise_ld,
                &CRUX_AT(q, 0, 0), &CRUX_AT(sums, 0, 0), sums_ld);
}
