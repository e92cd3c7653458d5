/* SPDX-License-Identifier: BSD-3-Clause */
/* Thin products. Both are bound by reading A, which neighbouring work items do along its columns. */
#include "codelets/cg/thin/shape.h"

#include <crux/device/dialect.h>

enum { STAGED = 64 };

/* `teams` work items a row of C, 1 or THIN_TEAMS, with STAGED rows of B at a time in local memory. y chooses the pass.
 */
CRUX_KERNEL void product(int64_t rows, int64_t depth, int64_t columns, int64_t teams, real alpha,
                         CRUX_MATRIX(const real, a), CRUX_MATRIX(const real, b), CRUX_MATRIX(real, c)) {
    CRUX_SHARED real near[STAGED][THIN_PASS];
    const int lanes = CRUX_GROUP_SIZE / (int)teams, lane = CRUX_ITEM % lanes, team = CRUX_ITEM / lanes;
    const int64_t i = CRUX_GROUP_X * lanes + lane, first = CRUX_GROUP_Y * THIN_PASS;
    real sum[THIN_PASS];
    for (int w = 0; w < THIN_PASS; w++) sum[w] = 0;
    for (int64_t start = 0; start < depth; start += STAGED) {
        const int count = (int)(depth - start < STAGED ? depth - start : STAGED);
        CRUX_BARRIER();
        for (int e = CRUX_ITEM; e < STAGED * THIN_PASS; e += CRUX_GROUP_SIZE) {
            const int k = e % STAGED, w = e / STAGED;
            near[k][w] = k < count && first + w < columns ? CRUX_AT(b, start + k, first + w) : 0;
        }
        CRUX_BARRIER();
        for (int k = team; k < count; k += (int)teams) {
            const real value = i < rows ? CRUX_AT(a, i, start + k) : 0;
            for (int w = 0; w < THIN_PASS; w++) sum[w] += value * near[k][w];
        }
    }
    for (int other = 1; other < teams; other++) {
        CRUX_BARRIER();
        if (team == other)
            for (int w = 0; w < THIN_PASS; w++) near[lane][w] = sum[w];
        CRUX_BARRIER();
        if (team == 0)
            for (int w = 0; w < THIN_PASS; w++) sum[w] += near[lane][w];
    }
    for (int w = 0; w < THIN_PASS; w++)
        if (team == 0 && i < rows && first + w < columns) CRUX_AT(c, i, first + w) += alpha * sum[w];
}

/* A work item an element of the patch that y chooses, over the chunk that x chooses. */
CRUX_KERNEL void dot_parts(int64_t rows, int64_t depth, int64_t columns, CRUX_MATRIX(const real, a),
                           CRUX_MATRIX(const real, b), CRUX_MATRIX(real, parts)) {
    CRUX_SHARED real near_a[THIN_PATCH][STAGED + 1], near_b[THIN_PATCH][STAGED + 1];
    const int64_t down = (depth - 1) / THIN_PATCH + 1;
    const int64_t top = CRUX_GROUP_Y % down * THIN_PATCH, left = CRUX_GROUP_Y / down * THIN_PATCH;
    const int64_t end = rows < (CRUX_GROUP_X + 1) * THIN_CHUNK ? rows : (CRUX_GROUP_X + 1) * THIN_CHUNK;
    const int k = CRUX_ITEM % THIN_PATCH, w = CRUX_ITEM / THIN_PATCH;
    real sum = 0;
    for (int64_t start = CRUX_GROUP_X * THIN_CHUNK; start < end; start += STAGED) {
        CRUX_BARRIER();
        for (int e = CRUX_ITEM; e < STAGED * THIN_PATCH; e += CRUX_GROUP_SIZE) {
            const int i = e % STAGED, j = e / STAGED;
            near_a[j][i] = start + i < end && top + j < depth ? CRUX_AT(a, start + i, top + j) : 0;
            near_b[j][i] = start + i < end && left + j < columns ? CRUX_AT(b, start + i, left + j) : 0;
        }
        CRUX_BARRIER();
        real part = 0;
        for (int i = 0; i < STAGED; i++) part += near_a[k][i] * near_b[w][i];
        sum += part;
    }
    if (top + k < depth && left + w < columns) CRUX_AT(parts, top + k + (left + w) * depth, CRUX_GROUP_X) = sum;
}

CRUX_KERNEL void dot_total(int64_t depth, int64_t columns, int64_t all_columns, int64_t chunks,
                           CRUX_MATRIX(const real, parts), CRUX_MATRIX(real, c)) {
    CRUX_GRID_FOR (e, depth * all_columns) {
        real sum = 0;
        for (int64_t chunk = 0; e < depth * columns && chunk < chunks; chunk++) sum += CRUX_AT(parts, e, chunk);
        CRUX_AT(c, e % depth, e / depth) = sum;
    }
}
