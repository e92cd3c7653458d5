/* SPDX-License-Identifier: BSD-3-Clause */
/* Local variances. The test rows stand below the training rows, in the features and in the matrix, and the sides
 * below those. */
#include "codelets/blas/cpu.h"
#include "codelets/gp/block.h"
#include "codelets/gp/local/args.h"

#include <lapacke.h>

/* An index out of range is taken for 0. */
static real listed(crux_view all, crux_view list, int64_t i, int64_t column) {
    const int32_t row = CRUX_VIEW_AT(int32_t, list, i, 0);
    return CRUX_VIEW_AT(real, all, row >= 0 && row < all.rows ? row : 0, column);
}

static void fill_matrix(const crux_task *task, struct gp_block *block, crux_view features, crux_view k) {
    const struct gp_args *p = task->args;
    const crux_view list = local_part(task, LOCAL_LIST), tests = local_part(task, LOCAL_TESTS);
    const crux_view noise = task->operand[LOCAL_NOISE], sides = task->operand[LOCAL_SIDES];
    for (int64_t f = 0; f < features.columns; f++)
        for (int64_t i = 0; i < features.rows; i++)
            CRUX_VIEW_AT(real, features, i, f) = i < list.rows ? listed(task->operand[LOCAL_FEATURES], list, i, f)
                                                               : CRUX_VIEW_AT(real, tests, i - list.rows, f);
    for (int64_t j = 0; j < list.rows; j++) {
        for (int64_t i = j; i < features.rows; i += GP_BLOCK) {
            gp_block_move(block, features, i, features, j, p->white);
            block->value[block->ops - 1] = &CRUX_VIEW_AT(real, k, i, j);
            gp_block_run(block);
        }
        CRUX_VIEW_AT(real, k, j, j) += (real)p->constant + (noise.data ? listed(noise, list, j, 0) : 0);
        for (int64_t s = 0; sides.data && s < sides.columns; s++)
            CRUX_VIEW_AT(real, k, features.rows + s, j) = listed(sides, list, j, s);
    }
}

CRUX_CPU_FUNCTION(gp_local_cpu) {
    const crux_gp_cluster c = ((const struct local_args *)task->args)->cluster;
    const crux_view explained = local_part(task, LOCAL_EXPLAINED);
    const int64_t below = c.tests + explained.columns - 1;
    /* An odd number of cache lines, so that a row spreads over the sets of the cache. */
    const int64_t line = 64 / sizeof(real), height = ((c.entries + below + line - 1) / line | 1) * line;
    const crux_view features = crux_scratch(task, task->type, c.entries + c.tests, task->operand[LOCAL_TESTS].columns);
    const crux_view k = crux_scratch(task, task->type, height, c.entries);
    struct gp_block block;
    if (!features.data || !k.data || !gp_block_prepare(&block, task, features, features)) return;
    fill_matrix(task, &block, features, k);

    /* OpenBLAS lets a pivot that is not a number pass, and then the last is none. */
    if (LAPACKE(potrf)(LAPACK_COL_MAJOR, 'L', (int)c.entries, BLAS_MATRIX(k)) != 0 ||
        !(CRUX_VIEW_AT(real, k, c.entries - 1, c.entries - 1) > 0)) {
        local_fail(task);
        return;
    }
    const crux_view cross = crux_view_block(k, c.entries, 0, below, c.entries);
    CBLAS(trsm)(BLAS_TRIANGULAR(CRUX_RIGHT, CRUX_TRANSPOSED, 1, k, cross));
    for (int64_t j = 0; j < c.entries; j++) {
        const real *column = &CRUX_VIEW_AT(real, cross, 0, j);
        for (int64_t i = 0; i < c.tests; i++) CRUX_VIEW_AT(double, explained, i, 0) += (double)column[i] * column[i];
        for (int64_t s = 1; s < explained.columns; s++) {
            const double side = column[c.tests + s - 1];
            for (int64_t i = 0; i < c.tests; i++) CRUX_VIEW_AT(double, explained, i, s) += side * column[i];
        }
    }
}
