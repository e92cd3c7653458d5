/* SPDX-License-Identifier: BSD-3-Clause */
/* Prediction by the iterative solver, and the steps of it that take the kernel itself. */
#include "apps/gp/cg/state.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

crux_layout cg_test_layout(const struct gp_system *system, crux_type type, int64_t rows, int64_t largest) {
    enum { SMALLEST = 64, TILES_A_WORKER = 4 };
    const double share = (double)rows / (system->workers.accelerated ? 1 : TILES_A_WORKER) / system->workers.count;
    const int64_t tile = SMALLEST * (int64_t)ceil(fmin(share, (double)largest) / SMALLEST);
    return gp_layout_dealt(system->problem.group, type, rows, 1, tile);
}

crux_status cg_read_column(const struct gp_system *system, crux_array *column, double *values) {
    CRUX_TRY(crux_wait(system->sequence));
    return gp_gather(column, values);
}

crux_status gp_kernel_mean(const struct gp_system *system, crux_array *alpha, int64_t rows, const double *x,
                           double *mean) {
    if (rows == 0) return CRUX_OK;
    const struct gp_problem *problem = &system->problem;
    crux_layout layout = cg_test_layout(system, problem->precision, rows, system->workers.accelerated ? 32768 : 2048);
    const int64_t columns = layout.shape[1] = crux_array_layout(alpha)->shape[1];
    struct gp_points tests = {0};
    crux_array *means = NULL;
    crux_status status = gp_points_deal(problem, &tests, system->a.program, rows, layout.tile[0], x);
    if (status == CRUX_OK) status = gp_array(problem, &means, layout, NULL);
    if (status == CRUX_OK) {
        gp_submit_features(system->sequence, system->a.program, tests);
        CRUX_FOR_MY_TILES (alpha, weights)
            CRUX_FOR_MY_TILES (means, tile)
                crux_submit_gp_product(
                    system->sequence, system->a.program, columns,
                    (crux_gp_rows){.features = cg_rows_of(tests.features, tile), .v = tile},
                    (crux_gp_rows){.features = cg_rows_of(system->rows.features, weights), .u = weights});
        status = cg_read_column(system, means, mean);
    }
    gp_points_destroy(&tests);
    crux_array_destroy(&means);
    return status;
}

crux_status gp_kernel_cross(const struct gp_system *system, int64_t rows, const double *x, crux_array *block) {
    const struct gp_problem *problem = &system->problem;
    const crux_layout *wide = crux_array_layout(block);
    crux_layout layout = crux_layout_replicated(CRUX_FLOAT64, rows, problem->columns, wide->tile[1]);
    layout.lengths[0] = wide->lengths[1];
    struct gp_points tests = {0};
    crux_status status = gp_array(problem, &tests.x, layout, x);
    layout.type = problem->precision;
    layout.shape[1] = crux_gp_feature_count(system->a.program);
    if (status == CRUX_OK) status = gp_array(problem, &tests.features, layout, NULL);
    if (status == CRUX_OK) {
        gp_submit_features(system->sequence, system->a.program, tests);
        gp_submit_cross(system->sequence, system->a.program, system->rows, tests, block);
        status = crux_wait(system->sequence);
    }
    gp_points_destroy(&tests);
    return status;
}

crux_status cg_means(const struct gp_solver_state *state, int64_t columns, const double *alpha, int64_t rows,
                     const double *x, double *mean) {
    crux_array *weights = NULL;
    crux_status status = cg_replicated(&state->system, &weights, columns, alpha);
    if (status == CRUX_OK) status = state->op->mean(state->self, weights, rows, x, mean);
    crux_array_destroy(&weights);
    return status;
}

/* `*prior` is for the caller to free. */
static crux_status find_priors(const struct gp_system *system, int64_t rows, const double *x, double **prior,
                               double *white) {
    enum { TILE = 4096 };
    struct gp_points tests = {0};
    crux_status status = gp_points_deal(&system->problem, &tests, system->a.program, rows, TILE, x);
    if (status == CRUX_OK) {
        gp_submit_features(system->sequence, system->a.program, tests);
        status = gp_variances(&system->problem, system->sequence, system->a.program, tests, prior);
    }
    for (int64_t i = 0; status == CRUX_OK && i < rows; i++) {
        if (white) white[i] = (*prior)[2 * i + 1];
        (*prior)[i] = (*prior)[2 * i];
    }
    gp_points_destroy(&tests);
    return status;
}

/* What the operator cannot represent counts most where the function is best known. Under 1% is not worth a report. The
 * rows reveal some of that detail to the exact model, and the means lack it; the worst is a few times the typical. */
static crux_status find_grid_error(const struct gp_solver_state *state, int64_t rows, struct gp_prediction *out) {
    double unresolved = 0, least = INFINITY;
    CRUX_TRY(state->op->unresolved(state->self, &unresolved));
    for (int64_t i = 0; i < rows; i++) least = fmin(least, out->variance[i]);
    const double error = unresolved > 0 ? 1 - sqrt(least / (least + unresolved)) : 0;
    if (error <= 0.01) return CRUX_OK;
    out->grid_error = error;
    out->grid_mean_error = 3 * unresolved / sqrt(fmax(least, DBL_MIN) * (least + unresolved));
    return CRUX_OK;
}

crux_status gp_iterative_predict(struct gp_solver_state *state, struct gp_covariance a, const double *alpha,
                                 int64_t rows, const double *x, struct gp_prediction *out) {
    if (rows == 0) return CRUX_OK;
    CRUX_TRY(cg_prepare(state, a));
    if (out->mean) CRUX_TRY(cg_means(state, 1, alpha, rows, x, out->mean));
    if (!out->variance && !out->white) return CRUX_OK;
    double *prior = NULL;
    crux_status status = find_priors(&state->system, rows, x, &prior, out->white);
    if (status == CRUX_OK && out->variance) status = cg_variances(state, (struct cg_tests){rows, x, prior}, out);
    if (status == CRUX_OK && out->variance && state->op->unresolved) status = find_grid_error(state, rows, out);
    if (status == CRUX_OK && out->deviations)
        status = cg_check_means(state, alpha, (struct cg_tests){rows, x, prior}, out);
    free(prior);
    return status;
}
