/* SPDX-License-Identifier: BSD-3-Clause */
/* The vector updates of conjugate gradients. y chooses the column. Sums take two steps and no atomics, so that their
 * bytes do not depend on timing: each group leaves its parts, and a group a sum adds them up. */
#include <crux/device/cg_layout.h>
#include <crux/device/dialect.h>

CRUX_INLINE void leave_part(CRUX_LOCAL double *work, double mine, int sum, CRUX_MATRIX(double, parts)) {
    const double total = crux_group_total(work, mine);
    if (CRUX_ITEM == 0) CRUX_AT(parts, CRUX_GROUP_X, CRUX_GROUP_Y * CRUX_CG_SUMS + sum) = total;
}

CRUX_KERNEL void residual(int64_t rows, int64_t has_x, CRUX_MATRIX(const real, b), CRUX_MATRIX(const real, x),
                          CRUX_MATRIX(const real, q), CRUX_MATRIX(real, r), CRUX_MATRIX(double, parts)) {
    CRUX_SHARED double work[CRUX_GROUP_SIZE];
    const int64_t j = CRUX_GROUP_Y;
    double quadratic = 0, rr = 0, bb = 0;
    CRUX_GRID_FOR (i, rows) {
        const real side = CRUX_AT(b, i, j), left = has_x ? side - CRUX_AT(q, i, j) : side;
        CRUX_AT(r, i, j) = left;
        if (has_x) quadratic += CRUX_AT(x, i, j) * ((double)side + left);
        rr += (double)left * left;
        bb += (double)side * side;
    }
    leave_part(work, quadratic, CRUX_CG_XY, parts, parts_offset, parts_ld);
    leave_part(work, rr, CRUX_CG_XX, parts, parts_offset, parts_ld);
    leave_part(work, bb, CRUX_CG_BB, parts, parts_offset, parts_ld);
}

CRUX_KERNEL void dots(int64_t rows, CRUX_MATRIX(const real, x), CRUX_MATRIX(const real, y),
                      CRUX_MATRIX(double, parts)) {
    CRUX_SHARED double work[CRUX_GROUP_SIZE];
    double xy = 0, xx = 0;
    CRUX_GRID_FOR (i, rows) {
        const double value = CRUX_AT(x, i, CRUX_GROUP_Y);
        xy += value * CRUX_AT(y, i, CRUX_GROUP_Y);
        xx += value * value;
    }
    leave_part(work, xy, CRUX_CG_XY, parts, parts_offset, parts_ld);
    leave_part(work, xx, CRUX_CG_XX, parts, parts_offset, parts_ld);
}

/* Only the first `count` sums of the first `columns` have parts. */
CRUX_KERNEL void total(int64_t groups, int64_t count, int64_t columns, CRUX_MATRIX(const double, parts),
                       CRUX_MATRIX(double, sums)) {
    CRUX_SHARED double work[CRUX_GROUP_SIZE];
    double mine = 0;
    CRUX_LOCAL_FOR (g, CRUX_GROUP_X < count && CRUX_GROUP_Y < columns ? groups : 0)
        mine += CRUX_AT(parts, g, CRUX_GROUP_Y * CRUX_CG_SUMS + CRUX_GROUP_X);
    const double sum = crux_group_total(work, mine);
    if (CRUX_ITEM == 0) CRUX_AT(sums, CRUX_GROUP_X, CRUX_GROUP_Y) = sum;
}

CRUX_KERNEL void direction(int64_t rows, CRUX_MATRIX(const double, state), CRUX_MATRIX(const real, z),
                           CRUX_MATRIX(real, p)) {
    const int64_t j = CRUX_GROUP_Y;
    const int running = CRUX_AT(state, CRUX_CG_REASON, j) == CRUX_CG_RUNNING;
    const real b = (real)CRUX_AT(state, CRUX_CG_B, j);
    CRUX_GRID_FOR (i, rows) CRUX_AT(p, i, j) = running ? CRUX_AT(z, i, j) + (b == 0 ? 0 : b * CRUX_AT(p, i, j)) : 0;
}

CRUX_KERNEL void advance(int64_t rows, CRUX_MATRIX(const double, state), CRUX_MATRIX(const real, p),
                         CRUX_MATRIX(const real, q), CRUX_MATRIX(real, x), CRUX_MATRIX(real, r)) {
    const int64_t j = CRUX_GROUP_Y;
    const real a = (real)CRUX_AT(state, CRUX_CG_A, j);
    CRUX_GRID_FOR (i, CRUX_AT(state, CRUX_CG_REASON, j) == CRUX_CG_RUNNING ? rows : 0) {
        CRUX_AT(x, i, j) += a * CRUX_AT(p, i, j);
        CRUX_AT(r, i, j) -= a * CRUX_AT(q, i, j);
    }
}
