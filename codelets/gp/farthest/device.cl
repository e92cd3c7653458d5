/* SPDX-License-Identifier: BSD-3-Clause */
/* A pick in two steps: each work group finds the best of its rows, and one group the best of those. */
#include "codelets/gp/farthest/formula.h"

/* Leaves the best of the work items' picks in rows[0] and merits[0]. */
CRUX_INLINE void keep_best(CRUX_LOCAL real *rows, CRUX_LOCAL real *merits, real row, real merit) {
    rows[CRUX_ITEM] = row;
    merits[CRUX_ITEM] = merit;
    for (int reach = CRUX_GROUP_SIZE / 2; reach > 0; reach /= 2) {
        CRUX_BARRIER();
        const int other = CRUX_ITEM + reach;
        if (CRUX_ITEM < reach && gp_is_better_pick(rows[other], merits[other], rows[CRUX_ITEM], merits[CRUX_ITEM])) {
            rows[CRUX_ITEM] = rows[other];
            merits[CRUX_ITEM] = merits[other];
        }
    }
    CRUX_BARRIER();
}

CRUX_KERNEL void farthest_parts(int64_t count, int64_t columns, int64_t nearest, CRUX_MATRIX(const real, x),
                                CRUX_MATRIX(const real, scales), CRUX_MATRIX(const real, previous),
                                CRUX_MATRIX(real, distance), CRUX_MATRIX(real, parts)) {
    CRUX_SHARED real rows[CRUX_GROUP_SIZE], merits[CRUX_GROUP_SIZE];
    real row = 0, best = 0;
    CRUX_GRID_FOR (i, count) {
        real sum = 0;
        for (int64_t k = 0; k < columns; k++)
            sum += gp_distance_term(CRUX_AT(x, i, k), CRUX_AT(previous, CRUX_GP_PICK_X + k, 0), CRUX_AT(scales, k, 0));
        const real squared = gp_round_distance(sum), old = CRUX_AT(distance, i, 0);
        const real merit = nearest ? -squared : squared < old ? squared : old;
        if (!nearest && squared < old) CRUX_AT(distance, i, 0) = squared;
        if (gp_is_better_pick((real)(i + 1), merit, row, best)) {
            row = (real)(i + 1);
            best = merit;
        }
    }
    keep_best(rows, merits, row, best);
    if (CRUX_ITEM == 0) {
        CRUX_AT(parts, CRUX_GROUP_X, CRUX_GP_PICK_ROW) = rows[0];
        CRUX_AT(parts, CRUX_GROUP_X, CRUX_GP_PICK_MERIT) = merits[0];
    }
}

CRUX_KERNEL void farthest_pick(int64_t groups, int64_t columns, int64_t first_row, CRUX_MATRIX(const real, x),
                               CRUX_MATRIX(const real, parts), CRUX_MATRIX(real, pick)) {
    CRUX_SHARED real rows[CRUX_GROUP_SIZE], merits[CRUX_GROUP_SIZE];
    real row = 0, best = 0;
    CRUX_LOCAL_FOR (g, groups)
        if (gp_is_better_pick(CRUX_AT(parts, g, CRUX_GP_PICK_ROW), CRUX_AT(parts, g, CRUX_GP_PICK_MERIT), row, best)) {
            row = CRUX_AT(parts, g, CRUX_GP_PICK_ROW);
            best = CRUX_AT(parts, g, CRUX_GP_PICK_MERIT);
        }
    keep_best(rows, merits, row, best);
    CRUX_LOCAL_FOR (k, columns) CRUX_AT(pick, CRUX_GP_PICK_X + k, 0) = CRUX_AT(x, (int64_t)rows[0] - 1, k);
    if (CRUX_ITEM == 0) {
        CRUX_AT(pick, CRUX_GP_PICK_ROW, 0) = rows[0] + (real)first_row;
        CRUX_AT(pick, CRUX_GP_PICK_MERIT, 0) = merits[0];
    }
}
