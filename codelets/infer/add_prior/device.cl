/* SPDX-License-Identifier: BSD-3-Clause */
/* Adding the priors to a log likelihood and its gradient, on a device. */
#include "codelets/infer/add_prior/formula.h"

CRUX_KERNEL void add_priors(int64_t in_z, int64_t d, CRUX_MATRIX(const double, table),
                            CRUX_MATRIX(const double, points), CRUX_MATRIX(double, logp),
                            CRUX_MATRIX(double, gradient)) {
    CRUX_SHARED double work[CRUX_GROUP_SIZE];
    const int64_t j = CRUX_GROUP_X;
    add_prior(work, in_z, d, &CRUX_AT(table, 0, 0), table_ld, &CRUX_AT(points, 0, j), &CRUX_AT(logp, 0, j),
              &CRUX_AT(gradient, 0, j));
}
