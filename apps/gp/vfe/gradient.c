/* SPDX-License-Identifier: BSD-3-Clause */
/* The bound's gradient, in a second pass over the rows. With T = I - B^-1 and the weights a = L^-T c, its derivatives
 * are
 *
 *     by K_fu:  alpha a^T + D^-1 V T L^-1
 *     by K_uu:  -Z,  with Z = (a a^T + Y^T Y) / 2 and Y = (L_B^T - L_B^-1) L^-1
 *
 * and those by K_ii and D_i that the codelet `gp_slopes` gives. No derivative of a kernel matrix is stored. */
#include "apps/gp/vfe/state.h"

#include "base/size.h"

#include <math.h>
#include <stdlib.h>

static void submit_tile(struct gp_solver_state *state, struct gp_covariance a, struct vfe_turn turn) {
    crux_sequence *sequence = state->sequence;
    const struct vfe_factors *f = &state->factors;
    const struct vfe_gradient *g = &state->gradient;
    const crux_tile features = crux_tile_at(state->bound.features, turn.buffer, 0);
    const crux_tile v = crux_tile_at(state->bound.v, turn.buffer, 0), u = crux_tile_at(g->u, turn.buffer, 0);
    const crux_tile alpha = crux_tile_at(g->alpha, turn.buffer, 0), slopes = crux_tile_at(g->slopes, turn.buffer, 0);
    const crux_tile sums = crux_tile_at(g->sums, 0, turn.lane);
    const crux_gp_sparse_rows rows = vfe_submit_rows(state, a, turn);
    crux_submit_gemm(sequence, CRUX_PLAIN, CRUX_PLAIN, 1, v, vfe_whole(g->t_real), 0, u);
    crux_submit_gp_slopes(sequence, rows, v, vfe_whole(g->mix_real), vfe_whole(g->c_real), u, alpha, slopes);
    crux_submit_trmm(sequence, CRUX_RIGHT, CRUX_PLAIN, 1, vfe_whole(f->inverse_l_real), u);
    crux_submit_gp_gradient(sequence, a.program, u, features, vfe_whole(f->inducing.features), alpha,
                            vfe_whole(f->weights_real), sums);
    crux_submit_gp_variance_gradient(sequence, a.program, features, slopes, sums);
}

static void submit_rows(struct gp_solver_state *state, struct gp_covariance a) {
    crux_sequence *sequence = state->sequence;
    const struct vfe_bound *b = &state->bound;
    const struct vfe_gradient *g = &state->gradient;
    const crux_tile t = vfe_whole(g->z), inverse_lb = vfe_whole(state->factors.inverse_lb);
    crux_submit_copy(sequence, vfe_whole(b->identity), t);
    crux_submit_gemm(sequence, CRUX_TRANSPOSED, CRUX_PLAIN, -1, inverse_lb, inverse_lb, 1, t);
    crux_submit_copy(sequence, t, vfe_whole(g->t_real));
    crux_submit_copy(sequence, vfe_whole(b->mix), vfe_whole(g->mix_real));
    crux_submit_copy(sequence, vfe_whole(b->c), vfe_whole(g->c_real));
    crux_submit_copy(sequence, vfe_whole(b->weights), vfe_whole(state->factors.weights_real));
    crux_fill(sequence, 0, g->sums);
    CRUX_FOR_MY_TILES (b->x, x) submit_tile(state, a, vfe_turn_of(state->stream, x));
    vfe_submit_total(sequence, g->sums);
}

/* Also leaves twice the trace of Z. */
static void submit_inducing(const struct gp_solver_state *state, const crux_gp_program *program) {
    crux_sequence *sequence = state->sequence;
    const struct vfe_gradient *g = &state->gradient;
    const crux_tile inverse_l = vfe_whole(state->factors.inverse_l), weights = vfe_whole(state->bound.weights);
    const crux_tile features = vfe_whole(state->bound.wide_features), y = vfe_whole(g->y), z = vfe_whole(g->z);
    crux_submit_copy(sequence, inverse_l, y);
    crux_submit_trmm(sequence, CRUX_LEFT, CRUX_TRANSPOSED, 1, vfe_whole(state->bound.lb), y);
    crux_submit_gemm(sequence, CRUX_PLAIN, CRUX_PLAIN, -1, vfe_whole(state->factors.inverse_lb), inverse_l, 1, y);
    crux_submit_gemm(sequence, CRUX_TRANSPOSED, CRUX_PLAIN, 0.5, y, y, 0, z);
    crux_submit_gemm(sequence, CRUX_PLAIN, CRUX_TRANSPOSED, 0.5, weights, weights, 1, z);
    crux_fill(sequence, 0, g->inducing_sums);
    crux_submit_gp_gradient(sequence, program, z, features, features, vfe_whole(g->zeros), vfe_whole(g->zeros),
                            vfe_whole(g->inducing_sums));
    crux_fill(sequence, 0, g->trace);
    crux_submit_dot(sequence, y, y, vfe_whole(g->trace));
    crux_submit_dot(sequence, weights, weights, vfe_whole(g->trace));
}

/* The jitter follows the mean diagonal of K_uu, so each element of that has a share in the derivative by it. */
static crux_status add_jitter(const struct gp_solver_state *state, const crux_gp_program *program, double *slopes) {
    const struct vfe_gradient *g = &state->gradient;
    const int64_t m = state->problem.inducing;
    double trace = 0;
    CRUX_TRY(gp_read_tile(vfe_whole(g->trace), &trace));
    for (int64_t i = 0; i < m; i++) slopes[2 * i] = -0.5 * trace * vfe_jitter(state->problem.precision) / (double)m;
    CRUX_TRY(crux_array_set(g->jitter_slopes, slopes));
    crux_submit_gp_variance_gradient(state->sequence, program, vfe_whole(state->bound.wide_features),
                                     vfe_whole(g->jitter_slopes), vfe_whole(g->inducing_sums));
    crux_submit_add(state->sequence, vfe_whole(g->sums), vfe_whole(g->inducing_sums));
    return crux_wait(state->sequence);
}

crux_status vfe_find_gradient(struct gp_solver_state *state, struct gp_covariance a, double *gradient) {
    const struct gp_problem *problem = &state->problem;
    crux_sequence_expect(state->sequence, 4 * (double)problem->rows * pow((double)problem->inducing, 2));
    submit_rows(state, a);
    submit_inducing(state, a.program);
    CRUX_TRY(crux_wait(state->sequence));
    double *slopes = crux_allocate(2 * problem->inducing, sizeof *slopes);
    crux_status status = crux_agree(problem->group, slopes ? CRUX_OK : CRUX_ERR_MEMORY);
    if (slopes && status == CRUX_OK) status = add_jitter(state, a.program, slopes);
    free(slopes);
    return status == CRUX_OK ? crux_array_get(state->gradient.inducing_sums, gradient) : status;
}
