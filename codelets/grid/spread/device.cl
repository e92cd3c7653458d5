/* SPDX-License-Identifier: BSD-3-Clause */
/* The transpose of interpolation as a gather, which needs no atomics. The points are first laid out in the order of
 * their first nodes. A team of work items then reads those that touch its node as runs, and adds up by a tree. */
#include "codelets/grid/shape.h"
#include "codelets/grid/spread/team.h"

/* y chooses the column of `sorted`: those of x, then the weights. */
CRUX_KERNEL void arrange(int64_t rows, int64_t width, CRUX_MATRIX(const int64_t, order), CRUX_MATRIX(const real, x),
                         CRUX_MATRIX(const real, weights), CRUX_MATRIX(real, sorted)) {
    const int64_t j = CRUX_GROUP_Y;
    CRUX_GRID_FOR (k, rows) {
        const int64_t listed = (uint32_t)CRUX_AT(order, k, 0), i = listed < rows ? listed : 0;
        CRUX_AT(sorted, k, j) = j < width ? CRUX_AT(x, i, j) : CRUX_AT(weights, j - width, i);
    }
}

/* How many points have a first node before each node, and before the end. */
CRUX_KERNEL void find_starts(int64_t rows, int64_t nodes, CRUX_MATRIX(const int64_t, order),
                             CRUX_MATRIX(int32_t, starts)) {
    CRUX_GRID_FOR (node, nodes + 1) {
        int64_t low = 0;
        for (int64_t high = rows; low < high;) {
            const int64_t middle = (low + high) / 2;
            if (CRUX_AT(order, middle, 0) >> 32 < node)
                low = middle + 1;
            else
                high = middle;
        }
        CRUX_AT(starts, node, 0) = (int32_t)low;
    }
}

/* A tap that reaches back over the edge of the grid lands among the last three nodes of a line, which are no point's
 * first. y chooses the columns. */
CRUX_KERNEL void spread(int64_t nodes, int64_t width, int64_t columns, int64_t adds, int64_t team, GRID_STRIDES,
                        CRUX_MATRIX(const int32_t, starts), CRUX_MATRIX(const real, sorted), CRUX_MATRIX(real, field)) {
    CRUX_SHARED real part[SPREAD_COLUMNS][CRUX_GROUP_SIZE];
    const int lane = CRUX_ITEM % (int)team, teams = CRUX_GROUP_SIZE / (int)team;
    const int64_t left = CRUX_GROUP_Y * SPREAD_COLUMNS;
    CRUX_GROUP_FOR (g, (nodes - 1) / teams + 1) {
        const int64_t node = g * teams + CRUX_ITEM / (int)team;
        real sum[SPREAD_COLUMNS];
        for (int j = 0; j < SPREAD_COLUMNS; j++) sum[j] = 0;
        for (int tap = 0; node < nodes && tap < grid_tap_count(cubic); tap++) {
            const int64_t first = node - grid_tap_offset(tap, s0, s1, s2);
            if (first < 0) continue;
            for (int64_t k = CRUX_AT(starts, first, 0) + lane; k < CRUX_AT(starts, first + 1, 0); k += team) {
                const real weight = grid_tap_weight(tap, cubic, &CRUX_AT(sorted, k, width), sorted_ld);
                for (int j = 0; j < SPREAD_COLUMNS; j++)
                    if (left + j < width) sum[j] += weight * CRUX_AT(sorted, k, left + j);
            }
        }
        for (int j = 0; j < SPREAD_COLUMNS; j++) part[j][CRUX_ITEM] = sum[j];
        for (int reach = (int)team / 2; reach > 0; reach /= 2) {
            CRUX_BARRIER();
            for (int j = 0; lane < reach && j < SPREAD_COLUMNS; j++) part[j][CRUX_ITEM] += part[j][CRUX_ITEM + reach];
        }
        CRUX_BARRIER();
        for (int j = 0; lane == 0 && node < nodes && j < SPREAD_COLUMNS; j++)
            if (grid_has_column(columns, left + j))
                CRUX_AT(field, node, left + j) = part[j][CRUX_ITEM] + (adds ? CRUX_AT(field, node, left + j) : 0);
    }
}
