/* SPDX-License-Identifier: BSD-3-Clause */
/* The log-likelihood and its gradient by a tiled Cholesky factorisation (Rasmussen and Williams 2006, algorithm 2.1 and
 * equation 5.9).
 *
 * An evaluation is two graphs. The first makes A, factors it and solves for H and y together, with no barrier. From the
 * few numbers G = [H y]^T A^-1 [H y] the host gets beta. The second mixes alpha and, for the gradient, inverts in
 * place. */
#include "apps/gp/exact/state.h"

#include "base/size.h"

#include <crux/collective.h>
#include <math.h>
#include <stdlib.h>

struct exact_jitters exact_jitters(crux_type precision) {
    return precision == CRUX_FLOAT64 ? (struct exact_jitters){1e-10, 7} : (struct exact_jitters){1e-6, 4};
}

/* Two equal rows without noise leave a pivot that is rounding alone, and as often positive as not. One below this is
 * taken for such a zero, so that the outcome does not hang on the order of a sum. */
static double least_pivot(const crux_gp_program *program, crux_type precision) {
    double value[CRUX_GP_MAX_OPS], last = 0;
    for (int o = 0; o < program->ops; o++) {
        const crux_gp_op *op = &program->op[o];
        if (op->kind == CRUX_GP_SUM || op->kind == CRUX_GP_PRODUCT)
            last = op->kind == CRUX_GP_SUM ? last + value[op->left] : last * value[op->left];
        else
            last = op->coefficient;
        value[o] = last;
    }
    return sqrt((precision == CRUX_FLOAT64 ? 1e-14 : 4e-7) * last);
}

static void submit_factor(struct gp_solver_state *state, struct gp_covariance a, double jitter, bool solves_back) {
    crux_sequence *sequence = state->sequence;
    gp_submit_features(sequence, a.program, state->rows);
    gp_submit_lower(sequence, a.program, state->rows, true, a.noise + jitter, state->y_variance, state->matrix);
    crux_copy(sequence, state->sides, state->solved);
    crux_fill(sequence, 0, state->gram);
    crux_fill(sequence, 0, state->log_det);
    crux_cholesky(sequence, state->matrix);
    crux_log_determinant(sequence, state->matrix, least_pivot(a.program, state->problem.precision), state->log_det);
    crux_triangular_solve(sequence, CRUX_PLAIN, state->matrix, state->solved);
    CRUX_FOR_MY_TILES (state->solved, tile) crux_submit_dots(sequence, tile, tile, crux_tile_at(state->gram, 0, 0));
    crux_sum_terms(sequence, state->gram);
    crux_sum_terms(sequence, state->log_det);
    if (solves_back) crux_triangular_solve(sequence, CRUX_TRANSPOSED, state->matrix, state->solved);
}

/* `work` has room for G and then the mix. */
static crux_status try_factor(struct gp_solver_state *state, struct gp_covariance a, struct gp_solution *out,
                              double *work) {
    const int64_t bases = state->problem.bases;
    double log_det = 0, *mix = work + (bases + 1) * (bases + 1);
    state->factored = false;
    submit_factor(state, a, out->jitter, out->alpha || out->gradient);
    CRUX_TRY(crux_wait(state->sequence));
    CRUX_TRY(crux_array_get(state->gram, work));
    CRUX_TRY(crux_array_get(state->log_det, &log_det));
    const double misfit = gp_fit_mean(bases, work, mix);
    out->log_likelihood = -0.5 * misfit - log_det - 0.5 * (double)state->problem.rows * log(2 * M_PI);
    CRUX_TRY(gp_require_finite(&state->problem, out->log_likelihood));
    for (int64_t k = 0; out->beta && k < bases; k++) out->beta[k] = -mix[k];
    state->factored = true;
    state->fingerprint = gp_covariance_fingerprint(a);
    return crux_array_set(state->mix, mix);
}

static crux_status mean_diagonal(const struct gp_solver_state *state, struct gp_covariance a, double *mean) {
    const struct gp_problem *problem = &state->problem;
    double *variances = NULL, sum = 0;
    const crux_status status = gp_variances(&state->problem, state->sequence, a.program, state->rows, &variances);
    for (int64_t i = 0; status == CRUX_OK && i < problem->rows; i++)
        sum += variances[2 * i] + variances[2 * i + 1] + (problem->y_variance ? problem->y_variance[i] : 0);
    free(variances);
    *mean = sum / (double)problem->rows + a.noise;
    return status;
}

static crux_status factor(struct gp_solver_state *state, struct gp_covariance a, bool jitter, struct gp_solution *out,
                          double *work) {
    out->jitter = 0;
    crux_status status = try_factor(state, a, out, work);
    if (status != CRUX_ERR_NOT_SPD || !jitter) return status;
    double diagonal = 0;
    CRUX_TRY(mean_diagonal(state, a, &diagonal));
    const struct exact_jitters jitters = exact_jitters(state->problem.precision);
    for (int i = 0; i < jitters.count && status == CRUX_ERR_NOT_SPD; i++) {
        out->jitter = jitters.first * pow(10, i) * diagonal;
        status = try_factor(state, a, out, work);
    }
    return status;
}

static void submit_gradient(struct gp_solver_state *state, const crux_gp_program *program) {
    crux_sequence *sequence = state->sequence;
    const int64_t lanes = crux_array_tiles(state->gradient, 1), tiles = crux_array_tiles(state->matrix, 0);
    state->factored = false;
    crux_fill(sequence, 0, state->gradient);
    crux_cholesky_inverse(sequence, state->matrix);
    crux_sequence_priority(sequence, (int)(-2 * tiles));
    int64_t count = 0;
    CRUX_FOR_MY_TILES (state->matrix, tile) {
        const int64_t i = crux_tile_index(tile, 0), j = crux_tile_index(tile, 1);
        crux_submit_gp_gradient(sequence, program, tile, crux_tile_at(state->rows.features, i, 0),
                                i == j ? crux_no_tile : crux_tile_at(state->rows.features, j, 0),
                                crux_tile_at(state->alpha, i, 0),
                                i == j ? crux_no_tile : crux_tile_at(state->alpha, j, 0),
                                crux_tile_at(state->gradient, 0, count++ % lanes));
    }
    crux_fold(sequence, state->gradient, 1, crux_submit_add);
    crux_all_reduce(sequence, crux_tile_at(state->gradient, 0, 0), crux_submit_add);
}

static crux_status finish(struct gp_solver_state *state, const crux_gp_program *program, struct gp_solution *out) {
    crux_sequence *sequence = state->sequence;
    CRUX_FOR_MY_TILES (state->solved, tile)
        crux_submit_gemm(sequence, CRUX_PLAIN, CRUX_PLAIN, 1, tile, crux_tile_at(state->mix, 0, 0), 0,
                         crux_tile_at(state->spread_alpha, crux_tile_index(tile, 0), 0));
    crux_copy(sequence, state->spread_alpha, state->alpha);
    if (out->gradient) submit_gradient(state, program);
    CRUX_TRY(crux_wait(sequence));
    if (out->alpha) CRUX_TRY(crux_array_get(state->alpha, out->alpha));
    return out->gradient ? gp_read_tile(crux_tile_at(state->gradient, 0, 0), out->gradient) : CRUX_OK;
}

crux_status exact_solve(struct gp_solver_state *state, struct gp_covariance a, bool jitter, struct gp_solution *out) {
    CRUX_TRY(exact_prepare(state, a.program, true));
    const int64_t width = state->problem.bases + 1;
    double *work = crux_allocate(width * (width + 1), sizeof *work);
    crux_status status = crux_agree(state->problem.group, work ? CRUX_OK : CRUX_ERR_MEMORY);
    if (work && status == CRUX_OK) status = factor(state, a, jitter, out, work);
    free(work);
    return status == CRUX_OK && (out->alpha || out->gradient) ? finish(state, a.program, out) : status;
}

crux_status exact_ensure_factor(struct gp_solver_state *state, struct gp_covariance a) {
    if (state->factored && state->fingerprint == gp_covariance_fingerprint(a)) return CRUX_OK;
    return exact_solve(state, a, true, &(struct gp_solution){0});
}

/* (A^-1)_jj is the squared length of column j of L^-1. */
crux_status exact_inverse_diagonal(struct gp_solver_state *state, struct gp_covariance a, double *diagonal) {
    const struct gp_problem *problem = &state->problem;
    crux_array *sums = NULL;
    CRUX_TRY(exact_ensure_factor(state, a));
    CRUX_TRY(gp_array(&state->problem, &sums,
                      crux_layout_partial(problem->group, CRUX_FLOAT64, problem->rows, 1, problem->tile), NULL));
    state->factored = false;
    crux_triangular_inverse(state->sequence, state->matrix);
    CRUX_FOR_MY_TILES (state->matrix, tile)
        crux_submit_column_dots(state->sequence, tile, tile, crux_tile_at(sums, crux_tile_index(tile, 1), 0));
    crux_sum_terms(state->sequence, sums);
    crux_status status = crux_wait(state->sequence);
    if (status == CRUX_OK) status = crux_array_get(sums, diagonal);
    crux_array_destroy(&sums);
    return status;
}
