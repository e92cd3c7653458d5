/* SPDX-License-Identifier: BSD-3-Clause */
/* Prediction, streamed over chunks of test rows: mean = k*^T alpha, and variance = k** - |L^-1 k*|^2. */
#include "apps/gp/exact/state.h"

#include <math.h>
#include <stdlib.h>

/* The arrays for a number of test rows. All chunks but the last use the same. */
struct chunk {
    bool solves;
    int64_t rows;
    struct gp_points points;
    crux_array *cross, *mean, *explained;
};

static void destroy_chunk(struct chunk *chunk) {
    gp_points_destroy(&chunk->points);
    crux_array_destroy(&chunk->cross);
    crux_array_destroy(&chunk->mean);
    crux_array_destroy(&chunk->explained);
}

static crux_status load_chunk(const struct gp_solver_state *state, struct chunk *chunk, const crux_gp_program *program,
                              int64_t rows, const double *x) {
    if (chunk->rows == rows) return crux_array_set(chunk->points.x, x);
    destroy_chunk(chunk);
    chunk->rows = rows;
    const int64_t tile = exact_test_tile(state, rows);
    const crux_layout sums = crux_layout_partial(state->problem.group, CRUX_FLOAT64, rows, 1, tile);
    CRUX_TRY(gp_points_create(&state->problem, &chunk->points, program, rows, tile, x));
    CRUX_TRY(gp_array(&state->problem, &chunk->cross, exact_chunk_layout(state, chunk->solves, rows, tile), NULL));
    CRUX_TRY(gp_array(&state->problem, &chunk->mean, sums, NULL));
    return gp_array(&state->problem, &chunk->explained, sums, NULL);
}

static void submit_chunk(const struct gp_solver_state *state, const struct chunk *chunk, const crux_gp_program *program,
                         const struct gp_prediction *out) {
    crux_sequence *sequence = state->sequence;
    gp_submit_features(sequence, program, chunk->points);
    if (out->mean || out->variance) gp_submit_cross(sequence, program, state->rows, chunk->points, chunk->cross);
    if (out->mean) {
        crux_fill(sequence, 0, chunk->mean);
        CRUX_FOR_MY_TILES (chunk->cross, tile)
            crux_submit_dots(sequence, tile, crux_tile_at(state->alpha, crux_tile_index(tile, 0), 0),
                             crux_tile_at(chunk->mean, crux_tile_index(tile, 1), 0));
        crux_sum_terms(sequence, chunk->mean);
    }
    if (out->variance) {
        crux_fill(sequence, 0, chunk->explained);
        crux_triangular_solve(sequence, CRUX_PLAIN, state->matrix, chunk->cross);
        CRUX_FOR_MY_TILES (chunk->cross, tile)
            crux_submit_column_dots(sequence, tile, tile, crux_tile_at(chunk->explained, crux_tile_index(tile, 1), 0));
        crux_sum_terms(sequence, chunk->explained);
    }
}

static crux_status predict_chunk(const struct gp_solver_state *state, const struct chunk *chunk,
                                 const crux_gp_program *program, const struct gp_prediction *out, int64_t first) {
    double *prior = NULL;
    submit_chunk(state, chunk, program, out);
    crux_status status = gp_variances(&state->problem, state->sequence, program, chunk->points, &prior);
    if (status == CRUX_OK && out->mean) status = crux_array_get(chunk->mean, out->mean + first);
    if (status == CRUX_OK && out->variance) status = crux_array_get(chunk->explained, out->variance + first);
    for (int64_t i = 0; status == CRUX_OK && i < chunk->rows; i++) {
        if (out->variance) out->variance[first + i] = fmax(0, prior[2 * i] - out->variance[first + i]);
        if (out->white) out->white[first + i] = prior[2 * i + 1];
    }
    free(prior);
    return status;
}

crux_status exact_predict(struct gp_solver_state *state, struct gp_covariance a, const double *alpha, int64_t rows,
                          const double *x, struct gp_prediction *out) {
    if (rows == 0) return CRUX_OK;
    CRUX_TRY(exact_prepare(state, a.program, false));
    if (out->variance) CRUX_TRY(exact_ensure_factor(state, a));
    if (out->mean) CRUX_TRY(crux_array_set(state->alpha, alpha));
    gp_submit_features(state->sequence, a.program, state->rows);

    struct chunk chunk = {.solves = out->variance != NULL};
    const int64_t most = exact_chunk_rows(state, chunk.solves), chunks = (rows + most - 1) / most;
    const int64_t each = (rows + chunks - 1) / chunks;
    crux_status status = CRUX_OK;
    for (int64_t first = 0; first < rows && status == CRUX_OK; first += each) {
        status = load_chunk(state, &chunk, a.program, rows - first < each ? rows - first : each,
                            x + first * state->problem.columns);
        if (status == CRUX_OK) status = predict_chunk(state, &chunk, a.program, out, first);
    }
    destroy_chunk(&chunk);
    return status;
}
