/* SPDX-License-Identifier: BSD-3-Clause */
/* The kernels for a GPU. Each work group sums a share of the products, and a second launch adds the shares, so no sum
 * is atomic. */
#include <crux/device/dialect.h>

CRUX_KERNEL void inner_shares(int64_t count, CRUX_MATRIX(const real, x), CRUX_MATRIX(const real, y),
                              CRUX_MATRIX(double, share)) {
    CRUX_SHARED double work[CRUX_GROUP_SIZE];
    double sum = 0;
    CRUX_GRID_FOR (i, count) sum += (double)CRUX_AT(x, i, 0) * CRUX_AT(y, i, 0);
    sum = crux_group_total(work, sum);
    if (CRUX_ITEM == 0) CRUX_AT(share, CRUX_GROUP_X, 0) = sum;
}

CRUX_KERNEL void inner_total(int64_t shares, CRUX_MATRIX(const double, share), CRUX_MATRIX(real, total)) {
    CRUX_SHARED double work[CRUX_GROUP_SIZE];
    double sum = 0;
    CRUX_LOCAL_FOR (i, shares) sum += CRUX_AT(share, i, 0);
    sum = crux_group_total(work, sum);
    if (CRUX_ITEM == 0) CRUX_AT(total, 0, 0) = (real)sum;
}

CRUX_KERNEL void inner_backward(int64_t count, CRUX_MATRIX(const real, x), CRUX_MATRIX(const real, y),
                                CRUX_MATRIX(const real, slope), CRUX_MATRIX(real, d_x), CRUX_MATRIX(real, d_y)) {
    CRUX_GRID_FOR (i, count) {
        CRUX_AT(d_x, i, 0) = CRUX_AT(slope, 0, 0) * CRUX_AT(y, i, 0);
        CRUX_AT(d_y, i, 0) = CRUX_AT(slope, 0, 0) * CRUX_AT(x, i, 0);
    }
}
