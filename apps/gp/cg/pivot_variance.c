/* SPDX-License-Identifier: BSD-3-Clause */
/* Variances as if the preconditioner's pivots u were inducing points (Titsias 2009). The pivots' rows of L are the
 * Cholesky factor L_u of K_uu, and Woodbury's factor is that of C = I + L^T D^-1 L. With w = L_u^-1 k_u*,
 *
 *     variance = k** - w^T w + w^T C^-1 w. */
#include "apps/gp/cg/state.h"

#include "base/size.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { TILE = 512, TILES_A_WORKER = 4 };

/* Replicated. */
struct inducing {
    crux_array *features, *factor;
    double *x; /* On the host. */
};

/* From the pivots as they lie in `numbers`: a row for each field, and a column for each of `count` pivots. */
static crux_status load_inducing(const struct gp_solver_state *state, struct inducing *u, const double *numbers,
                                 int64_t count, double *matrix) {
    const struct gp_problem *problem = &state->system.problem;
    const int64_t rank = state->p.rank, features = crux_gp_feature_count(state->system.a.program);
    for (int64_t k = 0; k < rank; k++)
        memcpy(u->x + k * problem->columns,
               problem->x + (int64_t)numbers[CRUX_GP_PIVOT_ROW * count + k] * problem->columns,
               problem->columns * sizeof *u->x);
    const double *own = numbers + CRUX_GP_PIVOT_FEATURES * count;
    for (int64_t k = 0; k < rank; k++)
        for (int64_t f = 0; f < features; f++) matrix[k * features + f] = own[f * count + k];
    CRUX_TRY(gp_array(problem, &u->features, crux_layout_replicated(problem->precision, rank, features, 0), matrix));
    for (int64_t k = 0; k < rank; k++) {
        for (int64_t j = 0; j < rank; j++) matrix[k * rank + j] = own[(features + j) * count + k];
        matrix[k * rank + k] = sqrt(numbers[CRUX_GP_PIVOT_VALUE * count + k]);
    }
    return gp_array(problem, &u->factor, crux_layout_replicated(problem->precision, rank, rank, 0), matrix);
}

static crux_status create_inducing(const struct gp_solver_state *state, struct inducing *u) {
    const int64_t *shape = crux_array_layout(state->p.pivots)->shape, size = shape[0] * shape[1];
    double *numbers = crux_allocate(2 * size, sizeof *numbers);
    u->x = crux_allocate(state->p.rank * state->system.problem.columns, sizeof *u->x);
    crux_status status = crux_agree(state->system.problem.group, numbers && u->x ? CRUX_OK : CRUX_ERR_MEMORY);
    if (status == CRUX_OK) status = crux_array_get(state->p.pivots, numbers);
    if (numbers && u->x && status == CRUX_OK) status = load_inducing(state, u, numbers, shape[1], numbers + size);
    free(numbers);
    return status;
}

static void destroy_inducing(struct inducing *u) {
    crux_array_destroy(&u->features);
    crux_array_destroy(&u->factor);
    free(u->x);
}

/* The arrays for some test rows. `w` has a tile of columns for each of their tiles. */
struct chunk {
    struct gp_points points;
    crux_array *w, *explained, *restored;
};

static crux_status create_chunk(const struct gp_solver_state *state, struct chunk *c, int64_t rows, const double *x) {
    const struct gp_problem *problem = &state->system.problem;
    const crux_layout column = cg_test_layout(&state->system, CRUX_FLOAT64, rows, TILE);
    crux_layout wide = crux_layout_replicated(problem->precision, state->p.rank, rows, 0);
    wide.tile[1] = column.tile[0];
    wide.axes = 1;
    wide.axis[0] = column.axis[0];
    wide.axis[0].dimension = 1;
    CRUX_TRY(gp_points_deal(problem, &c->points, state->system.a.program, rows, column.tile[0], x));
    CRUX_TRY(gp_array(problem, &c->w, wide, NULL));
    CRUX_TRY(gp_array(problem, &c->explained, column, NULL));
    return gp_array(problem, &c->restored, column, NULL);
}

static void submit_chunk(const struct gp_solver_state *state, struct inducing u, const struct chunk *c) {
    crux_sequence *sequence = state->system.sequence;
    const crux_gp_program *program = state->system.a.program;
    gp_submit_features(sequence, program, c->points);
    CRUX_FOR_MY_TILES (c->explained, explained) {
        const crux_tile w = crux_tile_at(c->w, 0, crux_tile_index(explained, 0));
        const crux_tile restored = cg_rows_of(c->restored, explained);
        crux_submit_gp_kernel(sequence, program, crux_tile_at(u.features, 0, 0),
                              cg_rows_of(c->points.features, explained), w);
        crux_submit_trsm(sequence, CRUX_LEFT, CRUX_PLAIN, 1, crux_tile_at(u.factor, 0, 0), w);
        crux_submit_column_dots(sequence, w, w, explained);
        crux_submit_trsm(sequence, CRUX_LEFT, CRUX_PLAIN, 1,
                         crux_tile_at(crux_woodbury_factor(state->p.woodbury), 0, 0), w);
        crux_submit_column_dots(sequence, w, w, restored);
        crux_submit_axpy(sequence, -1, restored, explained);
    }
}

static crux_status explain_chunk(const struct gp_solver_state *state, struct inducing u, int64_t rows, const double *x,
                                 double *explained) {
    struct chunk c = {0};
    crux_status status = create_chunk(state, &c, rows, x);
    if (status == CRUX_OK) submit_chunk(state, u, &c);
    if (status == CRUX_OK) status = cg_read_column(&state->system, c.explained, explained);
    gp_points_destroy(&c.points);
    crux_array_destroy(&c.w);
    crux_array_destroy(&c.explained);
    crux_array_destroy(&c.restored);
    return status;
}

crux_status cg_pivot_variances(struct gp_solver_state *state, struct cg_tests tests, double *variance) {
    const bool any = state->p.rank > 0;
    const int64_t most = (int64_t)TILE * TILES_A_WORKER * state->system.workers.count;
    struct inducing u = {0};
    crux_status status = any ? create_inducing(state, &u) : CRUX_OK;
    for (int64_t first = 0; any && first < tests.rows && status == CRUX_OK; first += most)
        status = explain_chunk(state, u, tests.rows - first < most ? tests.rows - first : most,
                               tests.x + first * state->system.problem.columns, variance + first);
    for (int64_t i = 0; i < tests.rows; i++) variance[i] = fmax(0, tests.prior[i] - (any ? variance[i] : 0));
    destroy_inducing(&u);
    return status;
}

/* `known` has the values at the pivots. */
static crux_status interpolate(const struct gp_solver_state *state, struct inducing u, int64_t columns,
                               const double *known, struct cg_tests tests, double *mean) {
    struct gp_system sparse = state->system;
    crux_array *weights = NULL;
    sparse.rows = (struct gp_points){.features = u.features};
    crux_status status = gp_array(&sparse.problem, &weights,
                                  crux_layout_replicated(sparse.problem.precision, state->p.rank, columns, 0), known);
    if (status == CRUX_OK) {
        const crux_tile factor = crux_tile_at(u.factor, 0, 0), solved = crux_tile_at(weights, 0, 0);
        crux_submit_trsm(sparse.sequence, CRUX_LEFT, CRUX_PLAIN, 1, factor, solved);
        crux_submit_trsm(sparse.sequence, CRUX_LEFT, CRUX_TRANSPOSED, 1, factor, solved);
        status = gp_kernel_mean(&sparse, weights, tests.rows, tests.x, mean);
    }
    crux_array_destroy(&weights);
    return status;
}

crux_status cg_pivot_means(const struct gp_solver_state *state, int64_t columns, const double *alpha,
                           struct cg_tests tests, double *mean) {
    struct inducing u = {0};
    double *known = crux_allocate(state->p.rank * columns, sizeof *known);
    crux_status status = crux_agree(state->system.problem.group, known ? CRUX_OK : CRUX_ERR_MEMORY);
    if (status == CRUX_OK) status = create_inducing(state, &u);
    if (status == CRUX_OK) status = cg_means(state, columns, alpha, state->p.rank, u.x, known);
    if (status == CRUX_OK) status = interpolate(state, u, columns, known, tests, mean);
    destroy_inducing(&u);
    free(known);
    return status;
}
