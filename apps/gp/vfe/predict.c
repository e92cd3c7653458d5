/* SPDX-License-Identifier: BSD-3-Clause */
/* Predictions and draws, which need the factors and no training row. With w = L^-1 k_u*, the mean is k_u*^T a and the
 * covariance k** - w^T w + (L_B^-1 w)^T (L_B^-1 w). */
#include "apps/gp/joint.h"
#include "apps/gp/vfe/state.h"
#include "base/size.h"

#include <math.h>
#include <stdlib.h>

crux_status vfe_restore(struct gp_solver_state *state, struct gp_covariance a, const double *factors) {
    const struct vfe_factors *f = &state->factors;
    const int64_t m = state->problem.inducing;
    if (state->factored && state->fingerprint == gp_covariance_fingerprint(a)) return CRUX_OK;
    state->factored = false;
    CRUX_TRY(vfe_prepare_factors(state, a.program));
    CRUX_TRY(crux_array_set(f->inverse_l_real, factors));
    CRUX_TRY(crux_array_set(f->inverse_lb_real, factors + m * m));
    gp_submit_features(state->sequence, a.program, f->inducing);
    CRUX_TRY(crux_wait(state->sequence));
    state->factored = true;
    state->fingerprint = gp_covariance_fingerprint(a);
    return CRUX_OK;
}

struct job {
    struct vfe_stream stream;
    crux_array *x, *mean, *prior, *explained, *restored; /* Dealt to the ranks. The last three may be NULL. */
    crux_array *features, *w;                            /* Buffers; the second has a column for each row. */
    double *values;                                      /* Three for each row. */
};

static crux_status create_job(const struct gp_solver_state *state, struct job *job, const crux_gp_program *program,
                              const double *x, bool variances) {
    const struct gp_problem *problem = &state->problem;
    const crux_layout column = vfe_dealt(state, job->stream, CRUX_FLOAT64, 1);
    const crux_layout features = vfe_buffers(state, job->stream, crux_gp_feature_count(program));
    crux_layout w = crux_layout_partial(problem->group, problem->precision, problem->inducing, features.shape[0], 0);
    w.tile[1] = job->stream.tile;
    CRUX_TRY(gp_array(problem, &job->x, vfe_dealt(state, job->stream, CRUX_FLOAT64, problem->columns), x));
    CRUX_TRY(gp_array(problem, &job->features, features, NULL));
    CRUX_TRY(gp_array(problem, &job->w, w, NULL));
    CRUX_TRY(gp_array(problem, &job->mean, column, NULL));
    if (!variances) return CRUX_OK;
    CRUX_TRY(gp_array(problem, &job->prior, vfe_dealt(state, job->stream, problem->precision, 2), NULL));
    CRUX_TRY(gp_array(problem, &job->explained, column, NULL));
    CRUX_TRY(gp_array(problem, &job->restored, column, NULL));
    job->values = crux_allocate(job->stream.rows, 3 * sizeof(double));
    return crux_agree(problem->group, job->values ? CRUX_OK : CRUX_ERR_MEMORY);
}

static void submit_tile(const struct gp_solver_state *state, const struct job *job, const crux_gp_program *program,
                        struct vfe_turn turn) {
    crux_sequence *sequence = state->sequence;
    const struct vfe_factors *f = &state->factors;
    const crux_tile features = crux_tile_at(job->features, turn.buffer, 0), w = crux_tile_at(job->w, 0, turn.buffer);
    crux_sequence_priority(sequence, 0);
    crux_submit_gp_features(sequence, program, crux_tile_at(job->x, turn.tile, 0), features);
    crux_submit_gp_kernel(sequence, program, vfe_whole(f->inducing.features), features, w);
    crux_sequence_priority(sequence, 1);
    crux_submit_dots(sequence, w, vfe_whole(f->weights_real), crux_tile_at(job->mean, turn.tile, 0));
    if (!job->prior) return;
    crux_submit_gp_variance(sequence, program, features, crux_tile_at(job->prior, turn.tile, 0));
    crux_submit_trmm(sequence, CRUX_LEFT, CRUX_PLAIN, 1, vfe_whole(f->inverse_l_real), w);
    crux_submit_column_dots(sequence, w, w, crux_tile_at(job->explained, turn.tile, 0));
    crux_submit_trmm(sequence, CRUX_LEFT, CRUX_PLAIN, 1, vfe_whole(f->inverse_lb_real), w);
    crux_submit_column_dots(sequence, w, w, crux_tile_at(job->restored, turn.tile, 0));
}

static crux_status read_variances(const struct job *job, const struct gp_prediction *out) {
    const int64_t rows = job->stream.rows;
    double *prior = job->values, *explained = prior + 2 * rows;
    CRUX_TRY(gp_gather(job->prior, prior));
    for (int64_t i = 0; out->white && i < rows; i++) out->white[i] = prior[2 * i + 1];
    if (!out->variance) return CRUX_OK;
    CRUX_TRY(gp_gather(job->explained, explained));
    CRUX_TRY(gp_gather(job->restored, out->variance));
    for (int64_t i = 0; i < rows; i++) out->variance[i] = fmax(0, prior[2 * i] - explained[i] + out->variance[i]);
    return CRUX_OK;
}

static crux_status run_job(const struct gp_solver_state *state, const struct job *job, const crux_gp_program *program,
                           const struct gp_prediction *out) {
    CRUX_FOR_MY_TILES (job->x, x) submit_tile(state, job, program, vfe_turn_of(job->stream, x));
    CRUX_TRY(crux_wait(state->sequence));
    if (out->mean) CRUX_TRY(gp_gather(job->mean, out->mean));
    return job->values ? read_variances(job, out) : CRUX_OK;
}

crux_status vfe_predict(struct gp_solver_state *state, struct gp_covariance a, const double *weights, int64_t rows,
                        const double *x, struct gp_prediction *out) {
    if (rows == 0) return CRUX_OK;
    CRUX_TRY(crux_array_set(state->factors.weights_real, weights));
    struct job job = {.stream = vfe_plan_stream(state, rows)};
    crux_status status = create_job(state, &job, a.program, x, out->variance || out->white);
    if (status == CRUX_OK) status = run_job(state, &job, a.program, out);
    crux_array **arrays[] = {&job.x, &job.mean, &job.prior, &job.explained, &job.restored, &job.features, &job.w};
    for (size_t i = 0; i < sizeof arrays / sizeof(crux_array **); i++) crux_array_destroy(arrays[i]);
    free(job.values);
    return status;
}

static crux_status condition(struct gp_solver_state *state, struct gp_joint *joint) {
    const struct gp_problem *problem = &state->problem;
    const struct vfe_factors *f = &state->factors;
    crux_layout layout =
        crux_layout_balanced(problem->group, problem->precision, problem->inducing, joint->rows, joint->tile);
    layout.tile[0] = problem->inducing;
    CRUX_TRY(gp_array(problem, &joint->explained, layout, NULL));
    CRUX_TRY(gp_array(problem, &joint->restored, layout, NULL));
    gp_submit_cross(state->sequence, joint->program, f->inducing, joint->points, joint->explained);
    CRUX_FOR_MY_TILES (joint->explained, w) {
        const crux_tile restored = crux_tile_at(joint->restored, 0, crux_tile_index(w, 1));
        crux_submit_trmm(state->sequence, CRUX_LEFT, CRUX_PLAIN, 1, vfe_whole(f->inverse_l_real), w);
        crux_submit_copy(state->sequence, w, restored);
        crux_submit_trmm(state->sequence, CRUX_LEFT, CRUX_PLAIN, 1, vfe_whole(f->inverse_lb_real), restored);
    }
    return CRUX_OK;
}

crux_status vfe_sample(struct gp_solver_state *state, struct gp_covariance a, int64_t rows, const double *x,
                       struct gp_draws *out) {
    const struct gp_joint joint = {
        .problem = &state->problem, .sequence = state->sequence, .program = a.program, .rows = rows};
    return gp_draw_jointly(joint, x, condition, state, 2 * state->problem.inducing, out);
}
