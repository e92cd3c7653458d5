/* SPDX-License-Identifier: BSD-3-Clause */
/* Joint draws: the factor of the covariance times standard normal numbers. */
#include "apps/gp/joint.h"

#include "apps/gp/exact/state.h"
#include "base/size.h"

#include <crux/random.h>
#include <math.h>
#include <stdlib.h>

static crux_status create_arrays(struct gp_joint *joint, const double *x, int64_t depth, const struct gp_draws *out) {
    const struct gp_problem *problem = joint->problem;
    const int64_t rows = joint->rows, largest = exact_largest_tile(problem->group, problem->precision);
    const int workers = gp_count_workers(problem->group).count;
    const double m = (double)rows, elements = m * (0.5 * m + (double)(out->count + depth));
    const double shared =
        1.25 * elements * (double)crux_type_size(problem->precision) / crux_group_size(problem->group);
    CRUX_TRY(gp_require_memory(problem->group, shared + 16 * m * (double)out->count, "drawing jointly at", rows));

    joint->tile = exact_choose_tile(rows, workers, false, largest);
    crux_layout covariance = crux_layout_balanced(problem->group, problem->precision, rows, rows, joint->tile);
    covariance.lower = true;
    CRUX_TRY(gp_points_create(problem, &joint->points, joint->program, rows, joint->tile, x));
    CRUX_TRY(gp_array(problem, &joint->covariance, covariance, NULL));
    if (out->covariance) return CRUX_OK;
    crux_layout draws = crux_layout_balanced(problem->group, problem->precision, rows, out->count, joint->tile);
    draws.tile[1] = exact_choose_tile(out->count, workers, false, largest);
    return gp_array(problem, &joint->draws, draws, NULL);
}

static void submit_covariance(const struct gp_joint *joint, double jitter) {
    crux_sequence *sequence = joint->sequence;
    gp_submit_lower(sequence, joint->program, joint->points, false, jitter, NULL, joint->covariance);
    if (joint->explained)
        crux_gemm(sequence, CRUX_TRANSPOSED, CRUX_PLAIN, -1, joint->explained, joint->explained, joint->covariance);
    if (joint->restored)
        crux_gemm(sequence, CRUX_TRANSPOSED, CRUX_PLAIN, 1, joint->restored, joint->restored, joint->covariance);
}

static crux_status give_covariance(const struct gp_joint *joint, double *covariance) {
    const int64_t rows = joint->rows;
    submit_covariance(joint, 0);
    CRUX_TRY(crux_wait(joint->sequence));
    CRUX_TRY(gp_gather(joint->covariance, covariance));
    for (int64_t i = 0; i < rows; i++) {
        covariance[i * rows + i] = fmax(0, covariance[i * rows + i]);
        for (int64_t j = 0; j < i; j++) covariance[j * rows + i] = covariance[i * rows + j];
    }
    return CRUX_OK;
}

/* Near rows make this covariance singular to rounding as a rule, so it always gets jitter: at first, in float64, a
 * ten-thousandth of a fit's least. Its scale is the prior's variance, of which the rounding errors are a share. */
static crux_status factor_covariance(const struct gp_joint *joint, double scale, double *jitter) {
    const crux_type precision = joint->problem->precision;
    const struct exact_jitters jitters = exact_jitters(precision);
    crux_status status = CRUX_ERR_NOT_SPD;
    for (int i = precision == CRUX_FLOAT64 ? -4 : 0; i < jitters.count && status == CRUX_ERR_NOT_SPD; i++) {
        *jitter = jitters.first * pow(10, i) * scale;
        submit_covariance(joint, *jitter);
        crux_cholesky(joint->sequence, joint->covariance);
        status = crux_wait(joint->sequence);
    }
    return status;
}

static crux_status give_draws(const struct gp_joint *joint, struct gp_draws *out) {
    crux_sequence *sequence = joint->sequence;
    const int64_t rows = joint->rows;
    double scale = 0;
    CRUX_TRY(gp_mean_variance(joint->problem, sequence, joint->program, joint->points, &scale));
    if (scale > 0) { /* Otherwise the kernel is `white` alone, and the latent function is 0. */
        CRUX_TRY(factor_covariance(joint, scale, &out->jitter));
        crux_random(sequence, CRUX_NORMAL, out->seed, crux_random_stream("gp.sample"), joint->draws);
        crux_triangular_product(sequence, CRUX_PLAIN, joint->covariance, joint->draws);
        CRUX_TRY(crux_wait(sequence));
    }
    double *values = crux_allocate(rows * out->count, sizeof *values);
    crux_status status = crux_agree(joint->problem->group, values ? CRUX_OK : CRUX_ERR_MEMORY);
    if (values && status == CRUX_OK) status = gp_gather(joint->draws, values);
    for (int64_t i = 0; values && status == CRUX_OK && i < rows; i++)
        for (int64_t d = 0; d < out->count; d++) out->values[d * rows + i] = values[i * out->count + d];
    free(values);
    return status;
}

crux_status gp_draw_jointly(struct gp_joint joint, const double *x, gp_condition *condition,
                            struct gp_solver_state *state, int64_t depth, struct gp_draws *out) {
    if (joint.rows == 0 || (out->count == 0 && !out->covariance)) return CRUX_OK;
    crux_status status = create_arrays(&joint, x, out->prior ? 0 : depth, out);
    if (status == CRUX_OK) gp_submit_features(joint.sequence, joint.program, joint.points);
    if (status == CRUX_OK && condition && !out->prior) status = condition(state, &joint);
    if (status == CRUX_OK)
        status = out->covariance ? give_covariance(&joint, out->covariance) : give_draws(&joint, out);
    gp_points_destroy(&joint.points);
    crux_array_destroy(&joint.explained);
    crux_array_destroy(&joint.restored);
    crux_array_destroy(&joint.covariance);
    crux_array_destroy(&joint.draws);
    return status;
}

crux_status gp_draw_prior(const struct gp_problem *problem, const crux_gp_program *program, int64_t rows,
                          const double *x, struct gp_draws *out) {
    struct gp_joint joint = {.problem = problem, .program = program, .rows = rows};
    CRUX_TRY(crux_sequence_create(&joint.sequence, problem->group));
    const crux_status status = gp_draw_jointly(joint, x, NULL, NULL, 0, out);
    crux_sequence_destroy(&joint.sequence);
    return status;
}
