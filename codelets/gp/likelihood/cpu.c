/* SPDX-License-Identifier: BSD-3-Clause */
/* One point after another, in one matrix: A, then its factor, then its inverse. */
#include <math.h> /* NAN and INFINITY, which the formula takes from its compiler. */

#include "codelets/blas/trtri/halves.h"
#include "codelets/gp/features/formula.h"
#include "codelets/gp/gradient/tile.h"
#include "codelets/gp/likelihood/args.h"
#include "codelets/gp/likelihood/formula.h"

#include <string.h>

enum { ALIGNED = 8 };

struct work {
    const struct likelihood_args *args;
    const crux_view *in;
    crux_view a, features, solved;
    double *numbers, *sums;
    struct gp_block block;
};

static void prepare_point(struct work *w, const double *point) {
    const struct likelihood_args *args = w->args;
    const crux_view x = w->in[LIKELIHOOD_X];
    memcpy(w->numbers, args->table, (size_t)args->numbers * sizeof(double));
    gp_apply_links(args->links, args->table + args->numbers, point, w->numbers);
    for (int o = 0; o < w->block.ops; o++) w->block.op[o] = gp_op_at(w->numbers, o);
    const double *input = w->numbers + (int64_t)GP_OP_FIELDS * w->block.ops;
    for (int64_t k = 0; k < args->inputs; k++, input += GP_INPUT_FIELDS) {
        const double *column = &CRUX_VIEW_AT(double, x, 0, (int64_t)input[GP_INPUT_COLUMN]);
        double *out = &CRUX_VIEW_AT(double, w->features, 0, (int64_t)input[GP_INPUT_FEATURE]);
        for (int64_t i = 0; i < x.rows; i++)
            if (input[GP_INPUT_PERIOD] == 0)
                gp_plain_feature(input, column[i], out + i);
            else
                gp_periodic_features(input, column[i], out + i, w->features.ld);
    }
}

static bool factor(struct work *w) {
    const double *variance = w->in[LIKELIHOOD_VARIANCE].data;
    struct gp_block *block = &w->block;
    double *own = block->value[block->ops - 1];
    for (int64_t j = 0; j < w->a.rows; j++) {
        double *column = &CRUX_VIEW_AT(double, w->a, 0, j);
        for (int64_t i = j; i < w->a.rows; i += GP_BLOCK) {
            gp_block_move(block, w->features, i, w->features, j, true);
            block->value[block->ops - 1] = column + i;
            gp_block_run(block);
        }
        column[j] += w->numbers[w->args->numbers - 1] + w->args->jitter + (variance ? variance[j] : 0);
    }
    block->value[block->ops - 1] = own;
    return LAPACKE(potrf)(LAPACK_COL_MAJOR, 'L', (int)w->a.rows, BLAS_MATRIX(w->a)) == 0;
}

/* Leaves alpha in the last column of `solved`. */
static double log_likelihood(const struct work *w) {
    const int n = (int)w->a.rows;
    const int64_t width = w->solved.columns;
    double square = 0, logs = 0, *column = NULL;
    for (int64_t k = 0; k < width; k++) {
        column = &CRUX_VIEW_AT(double, w->solved, 0, k);
        memcpy(column, &CRUX_VIEW_AT(double, w->in[LIKELIHOOD_SIDES], 0, k), (size_t)n * sizeof *column);
        cblas_dtrsv(CblasColMajor, CblasLower, CblasNoTrans, CblasNonUnit, n, BLAS_MATRIX(w->a), column, 1);
        for (int64_t j = 0; j < k; j++) {
            const double *basis = &CRUX_VIEW_AT(double, w->solved, 0, j);
            cblas_daxpy(n, -cblas_ddot(n, basis, 1, column, 1) / cblas_ddot(n, basis, 1, basis, 1), basis, 1, column,
                        1);
        }
    }
    square = cblas_ddot(n, column, 1, column, 1);
    cblas_dtrsv(CblasColMajor, CblasLower, CblasTrans, CblasNonUnit, n, BLAS_MATRIX(w->a), column, 1);
    for (int64_t i = 0; i < n; i++)
        logs += gp_log_pivot(CRUX_VIEW_AT(double, w->a, i, i), CRUX_VIEW_AT(double, w->a, 0, 0));
    return gp_log_likelihood(n, square, logs, w->args->offset);
}

static void sum_slots(struct work *w) {
    const double *alpha = &CRUX_VIEW_AT(double, w->solved, 0, w->solved.columns - 1);
    trtri_by_halves(w->a);
    LAPACKE(lauum)(LAPACK_COL_MAJOR, 'L', (int)w->a.rows, BLAS_MATRIX(w->a));
    memset(w->sums, 0, (size_t)w->args->slots * sizeof *w->sums);
    gp_add_tile_gradient(&w->block, true, w->a, w->features, w->features, alpha, alpha, w->args->slots, w->sums);
}

/* Every column starts on a cache line, so that a result does not depend on where a worker's scratch space lies. */
static bool allocate(struct work *w, const crux_task *task) {
    const struct likelihood_args *args = w->args;
    const int64_t rows = w->in[LIKELIHOOD_X].rows, width = w->in[LIKELIHOOD_SIDES].columns;
    const int64_t ld = (rows + ALIGNED - 1) / ALIGNED * ALIGNED, columns = rows + args->features + width;
    double *space = crux_scratch(task, CRUX_FLOAT64, ld * columns + args->numbers + args->slots + ALIGNED, 1).data;
    if (!space) return false;
    space += -((uintptr_t)space / sizeof *space) % ALIGNED;
    w->a = (crux_view){space, 0, rows, rows, ld, CRUX_FLOAT64};
    w->features = (crux_view){space + ld * rows, 0, rows, args->features, ld, CRUX_FLOAT64};
    w->solved = (crux_view){space + ld * (rows + args->features), 0, rows, width, ld, CRUX_FLOAT64};
    w->numbers = space + ld * columns;
    w->sums = w->numbers + args->numbers;
    return gp_block_prepare(&w->block, task, w->features, w->features);
}

CRUX_CPU_FUNCTION(gp_likelihood_cpu) {
    const struct likelihood_args *args = task->args;
    const crux_view *in = task->operand, points = in[LIKELIHOOD_POINTS];
    struct work w = {.args = args, .in = in};
    if (!allocate(&w, task)) return;
    for (int64_t p = 0; p < points.columns; p++) {
        const double *point = &CRUX_VIEW_AT(double, points, 0, p);
        prepare_point(&w, point);
        const double value = factor(&w) ? log_likelihood(&w) : NAN;
        if (isfinite(value)) sum_slots(&w);
        CRUX_VIEW_AT(double, in[LIKELIHOOD_LOGP], 0, p) = gp_conclude(
            value, args->links, args->table + args->numbers, args->slots, w.sums, w.numbers[args->numbers - 1],
            points.rows, point, &CRUX_VIEW_AT(double, in[LIKELIHOOD_GRADIENT], 0, p));
    }
}
