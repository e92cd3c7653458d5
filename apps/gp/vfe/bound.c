/* SPDX-License-Identifier: BSD-3-Clause */
/* The variational bound (Titsias 2009), in one pass over the rows.
 *
 * With S = [H y], the pass sums V^T D^-1 V, V^T D^-1 S and S^T D^-1 S. By Woodbury's identity these give
 * S^T (Q + D)^-1 S, from which the host gets beta. */
#include "apps/gp/vfe/state.h"

#include "base/size.h"

#include <math.h>
#include <stdlib.h>

/* K_uu is made from the features as they were rounded for K_fu, so that Q stays below K in float32 too. */
static crux_status submit_inducing(struct gp_solver_state *state, const crux_gp_program *program) {
    crux_sequence *sequence = state->sequence;
    const struct vfe_factors *f = &state->factors;
    const crux_tile features = vfe_whole(state->bound.wide_features), l = vfe_whole(f->inverse_l);
    double variance = 0;
    gp_submit_features(sequence, program, f->inducing);
    CRUX_TRY(gp_mean_variance(&state->problem, sequence, program, f->inducing, &variance));
    /* A kernel that is 0 at every inducing point has V = 0, whatever the factor. */
    const double jitter = variance > 0 ? vfe_jitter(state->problem.precision) * variance : 1;
    crux_submit_copy(sequence, vfe_whole(f->inducing.features), features);
    crux_submit_gp_kernel_lower(sequence, program, features, (crux_gp_noise){.constant = jitter}, l);
    crux_submit_potrf(sequence, l);
    crux_submit_trtri(sequence, l);
    crux_submit_copy(sequence, l, vfe_whole(f->inverse_l_real));
    return CRUX_OK;
}

/* Later steps go first, so that a worker finishes the tile that it has in its cache. */
crux_gp_sparse_rows vfe_submit_rows(struct gp_solver_state *state, struct gp_covariance a, struct vfe_turn turn) {
    crux_sequence *sequence = state->sequence;
    const struct vfe_bound *b = &state->bound;
    const crux_tile features = crux_tile_at(b->features, turn.buffer, 0), v = crux_tile_at(b->v, turn.buffer, 0);
    const crux_gp_sparse_rows rows = {.sides = crux_tile_at(b->sides, turn.tile, 0),
                                      .variances = crux_tile_at(b->variances, turn.buffer, 0),
                                      .y_variance =
                                          b->y_variance ? crux_tile_at(b->y_variance, turn.tile, 0) : crux_no_tile,
                                      .noise = a.noise};
    crux_sequence_priority(sequence, 0);
    crux_submit_gp_features(sequence, a.program, crux_tile_at(b->x, turn.tile, 0), features);
    crux_submit_gp_kernel(sequence, a.program, features, vfe_whole(state->factors.inducing.features), v);
    crux_sequence_priority(sequence, 1);
    crux_submit_gp_variance(sequence, a.program, features, rows.variances);
    crux_submit_trmm(sequence, CRUX_RIGHT, CRUX_TRANSPOSED, 1, vfe_whole(state->factors.inverse_l_real), v);
    return rows;
}

static void submit_tile(struct gp_solver_state *state, struct gp_covariance a, struct vfe_turn turn) {
    crux_sequence *sequence = state->sequence;
    const struct vfe_bound *b = &state->bound;
    const crux_tile v = crux_tile_at(b->v, turn.buffer, 0), weighed = crux_tile_at(b->weighed, turn.buffer, 0);
    const crux_tile gram = crux_tile_at(b->gram, 0, turn.lane);
    crux_submit_gp_weigh(sequence, vfe_submit_rows(state, a, turn), v, weighed, crux_tile_at(b->totals, 0, turn.lane));
    crux_submit_dots(sequence, v, weighed, crux_tile_at(b->cross, 0, turn.lane));
    crux_submit_dots(sequence, weighed, weighed, crux_tile_at(b->squares, 0, turn.lane));
    if (!b->gram_real) {
        crux_submit_syrk(sequence, CRUX_TRANSPOSED, 1, v, 1, gram);
        return;
    }
    const crux_tile term = crux_tile_at(b->gram_real, 0, turn.lane), wide = crux_tile_at(b->gram_wide, 0, turn.lane);
    crux_submit_syrk(sequence, CRUX_TRANSPOSED, 1, v, 0, term);
    crux_submit_copy(sequence, term, wide);
    crux_submit_add(sequence, wide, gram);
}

void vfe_submit_total(crux_sequence *sequence, crux_array *sums) {
    crux_fold(sequence, sums, 1, crux_submit_add);
    crux_all_reduce(sequence, vfe_whole(sums), crux_submit_add);
}

/* Leaves L_B^-1 V^T D^-1 S in `cross`, and S^T (Q + D)^-1 S in `squares`. */
static void submit_bound(struct gp_solver_state *state, struct gp_covariance a) {
    crux_sequence *sequence = state->sequence;
    const struct vfe_bound *b = &state->bound;
    crux_array *const sums[] = {b->gram, b->cross, b->squares, b->totals};
    const size_t count = sizeof sums / sizeof(crux_array *);
    for (size_t i = 0; i < count; i++) crux_fill(sequence, 0, sums[i]);
    CRUX_FOR_MY_TILES (b->x, x) submit_tile(state, a, vfe_turn_of(state->stream, x));
    for (size_t i = 0; i < count; i++) vfe_submit_total(sequence, sums[i]);

    const crux_tile lb = vfe_whole(b->lb), cross = vfe_whole(b->cross);
    crux_submit_copy(sequence, vfe_whole(b->gram), lb);
    crux_submit_add(sequence, vfe_whole(b->identity), lb);
    crux_submit_potrf(sequence, lb);
    crux_fill(sequence, 0, b->log_det);
    crux_submit_log_diagonal(sequence, lb, 0, vfe_whole(b->log_det));
    crux_submit_trsm(sequence, CRUX_LEFT, CRUX_PLAIN, 1, lb, cross);
    crux_submit_gemm(sequence, CRUX_TRANSPOSED, CRUX_PLAIN, -1, cross, cross, 1, vfe_whole(b->squares));
}

/* `work` has room for the squares and then the mix. */
static crux_status read_bound(struct gp_solver_state *state, struct gp_solution *out, double *work) {
    const struct vfe_bound *b = &state->bound;
    const int64_t bases = state->problem.bases;
    double log_det = 0, totals[2] = {0}, *mix = work + (bases + 1) * (bases + 1);
    CRUX_TRY(crux_wait(state->sequence));
    CRUX_TRY(gp_read_tile(vfe_whole(b->squares), work));
    CRUX_TRY(gp_read_tile(vfe_whole(b->totals), totals));
    CRUX_TRY(gp_read_tile(vfe_whole(b->log_det), &log_det));
    const double misfit = gp_fit_mean(bases, work, mix);
    out->trace_term = 0.5 * totals[1];
    out->log_likelihood =
        -0.5 * (misfit + totals[0] + (double)state->problem.rows * log(2 * M_PI)) - log_det - out->trace_term;
    for (int64_t k = 0; out->beta && k < bases; k++) out->beta[k] = -mix[k];
    CRUX_TRY(crux_agree(state->problem.group, gp_require_finite(&state->problem, out->log_likelihood)));
    return crux_array_set(b->mix, mix);
}

/* c = B^-1 V^T D^-1 e, and the inducing points' weights in the mean, L^-T c. */
static void submit_weights(const struct gp_solver_state *state) {
    crux_sequence *sequence = state->sequence;
    const struct vfe_bound *b = &state->bound;
    const struct vfe_factors *f = &state->factors;
    const crux_tile c = vfe_whole(b->c), weights = vfe_whole(b->weights), inverse_lb = vfe_whole(f->inverse_lb);
    crux_submit_gemm(sequence, CRUX_PLAIN, CRUX_PLAIN, 1, vfe_whole(b->cross), vfe_whole(b->mix), 0, c);
    crux_submit_trsm(sequence, CRUX_LEFT, CRUX_TRANSPOSED, 1, vfe_whole(b->lb), c);
    crux_submit_copy(sequence, c, weights);
    crux_submit_trmm(sequence, CRUX_LEFT, CRUX_TRANSPOSED, 1, vfe_whole(f->inverse_l), weights);
    crux_submit_copy(sequence, vfe_whole(b->lb), inverse_lb);
    crux_submit_trtri(sequence, inverse_lb);
    crux_submit_copy(sequence, inverse_lb, vfe_whole(f->inverse_lb_real));
}

static crux_status finish(struct gp_solver_state *state, struct gp_covariance a, struct gp_solution *out) {
    const int64_t m = state->problem.inducing;
    submit_weights(state);
    CRUX_TRY(out->gradient ? vfe_find_gradient(state, a, out->gradient) : crux_wait(state->sequence));
    state->factored = true;
    state->fingerprint = gp_covariance_fingerprint(a);
    if (out->alpha) CRUX_TRY(crux_array_get(state->bound.weights, out->alpha));
    if (!out->factors) return CRUX_OK;
    CRUX_TRY(crux_array_get(state->factors.inverse_l, out->factors));
    return crux_array_get(state->factors.inverse_lb, out->factors + m * m);
}

crux_status vfe_solve(struct gp_solver_state *state, struct gp_covariance a, bool jitter, struct gp_solution *out) {
    (void)jitter; /* K_uu always has its own, and B needs none. */
    const struct gp_problem *problem = &state->problem;
    const int64_t width = problem->bases + 1;
    state->factored = false;
    CRUX_TRY(vfe_prepare_bound(state, a.program));
    if (out->gradient) CRUX_TRY(vfe_prepare_gradient(state, a.program));
    CRUX_TRY(submit_inducing(state, a.program));
    double *work = crux_allocate(width * (width + 1), sizeof *work);
    crux_status status = crux_agree(problem->group, work ? CRUX_OK : CRUX_ERR_MEMORY);
    if (work && status == CRUX_OK) {
        crux_sequence_expect(state->sequence, 2 * (double)problem->rows * pow((double)problem->inducing, 2));
        submit_bound(state, a);
        status = read_bound(state, out, work);
    }
    free(work);
    return status == CRUX_OK && (out->alpha || out->gradient) ? finish(state, a, out) : status;
}
