/* SPDX-License-Identifier: BSD-3-Clause */
/* Joint draws: the factor of the covariance k** - V^T V, with V = L^-1 k*, times standard normal numbers. */
#include "apps/gp/exact/state.h"

#include "base/size.h"

#include <crux/random.h>
#include <math.h>
#include <stdlib.h>

struct sampler {
    struct gp_points points;
    crux_array *cross; /* V; NULL for the prior. */
    crux_array *covariance, *draws;
    double *values; /* rows x count */
};

static crux_status create_sampler(const struct gp_solver_state *state, struct sampler *sampler,
                                  const crux_gp_program *program, int64_t rows, const double *x,
                                  const struct gp_draws *out) {
    const struct gp_problem *problem = &state->problem;
    const double m = (double)rows,
                 elements = m * (0.5 * m + (double)out->count + (out->prior ? 0 : (double)problem->rows));
    const double shared =
        1.25 * elements * (double)crux_type_size(problem->precision) / crux_group_size(problem->group);
    CRUX_TRY(gp_require_memory(problem->group, shared + 16 * m * (double)out->count, "drawing jointly at", rows));

    const int64_t tile = exact_choose_tile(rows, state->workers, false, state->largest_tile);
    crux_layout covariance = crux_layout_balanced(problem->group, problem->precision, rows, rows, tile);
    covariance.lower = true;
    crux_layout draws = crux_layout_balanced(problem->group, problem->precision, rows, out->count, tile);
    draws.tile[1] = exact_test_tile(state, out->count);
    CRUX_TRY(gp_points_create(&state->problem, &sampler->points, program, rows, tile, x));
    if (!out->prior) CRUX_TRY(gp_array(&state->problem, &sampler->cross, exact_cross_layout(state, rows, tile), NULL));
    CRUX_TRY(gp_array(&state->problem, &sampler->covariance, covariance, NULL));
    CRUX_TRY(gp_array(&state->problem, &sampler->draws, draws, NULL));
    sampler->values = crux_allocate(rows * out->count, sizeof *sampler->values);
    return crux_agree(problem->group, sampler->values ? CRUX_OK : CRUX_ERR_MEMORY);
}

static crux_status mean_prior_variance(const struct gp_solver_state *state, const struct sampler *sampler,
                                       const crux_gp_program *program, int64_t rows, double *mean) {
    double *variances = NULL;
    const crux_status status = gp_variances(&state->problem, state->sequence, program, sampler->points, &variances);
    *mean = 0;
    for (int64_t i = 0; status == CRUX_OK && i < rows; i++) *mean += variances[2 * i] / (double)rows;
    free(variances);
    return status;
}

/* Near rows make this covariance singular to rounding as a rule, so it always gets jitter: at first, in float64, a
 * ten-thousandth of a fit's least. Its scale is the prior's variance, of which the rounding errors are a share. */
static crux_status factor_covariance(const struct gp_solver_state *state, const struct sampler *sampler,
                                     const crux_gp_program *program, double scale, double *jitter) {
    const struct exact_jitters jitters = exact_jitters(state->problem.precision);
    crux_status status = CRUX_ERR_NOT_SPD;
    for (int i = state->problem.precision == CRUX_FLOAT64 ? -4 : 0; i < jitters.count && status == CRUX_ERR_NOT_SPD;
         i++) {
        *jitter = jitters.first * pow(10, i) * scale;
        gp_submit_lower(state->sequence, program, sampler->points, false, *jitter, NULL, sampler->covariance);
        if (sampler->cross)
            crux_gemm(state->sequence, CRUX_TRANSPOSED, CRUX_PLAIN, -1, sampler->cross, sampler->cross,
                      sampler->covariance);
        crux_cholesky(state->sequence, sampler->covariance);
        status = crux_wait(state->sequence);
    }
    return status;
}

static crux_status draw(struct gp_solver_state *state, const struct sampler *sampler, const crux_gp_program *program,
                        int64_t rows, struct gp_draws *out) {
    enum { SUMMED_AT_ONCE = 1 << 20 };
    crux_sequence *sequence = state->sequence;
    gp_submit_features(sequence, program, sampler->points);
    if (sampler->cross) {
        gp_submit_features(sequence, program, state->rows);
        gp_submit_cross(sequence, program, state->rows, sampler->points, sampler->cross);
        crux_triangular_solve(sequence, CRUX_PLAIN, state->matrix, sampler->cross);
    }
    double scale = 0;
    CRUX_TRY(mean_prior_variance(state, sampler, program, rows, &scale));
    if (scale > 0) { /* Otherwise the kernel is `white` alone, and the latent function is 0. */
        CRUX_TRY(factor_covariance(state, sampler, program, scale, &out->jitter));
        crux_random(sequence, CRUX_NORMAL, out->seed, crux_random_stream("gp.sample"), sampler->draws);
        crux_triangular_product(sequence, CRUX_PLAIN, sampler->covariance, sampler->draws);
        CRUX_TRY(crux_wait(sequence));
    }
    CRUX_TRY(crux_array_get(sampler->draws, sampler->values));
    for (int64_t first = 0, left = rows * out->count; left > 0; first += SUMMED_AT_ONCE, left -= SUMMED_AT_ONCE)
        crux_group_sum(state->problem.group, sampler->values + first,
                       left < SUMMED_AT_ONCE ? (int)left : SUMMED_AT_ONCE);
    for (int64_t i = 0; i < rows; i++)
        for (int64_t d = 0; d < out->count; d++) out->values[d * rows + i] = sampler->values[i * out->count + d];
    return CRUX_OK;
}

crux_status exact_sample(struct gp_solver_state *state, struct gp_covariance a, int64_t rows, const double *x,
                         struct gp_draws *out) {
    if (rows == 0 || out->count == 0) return CRUX_OK;
    if (!out->prior) CRUX_TRY(exact_ensure_factor(state, a));
    struct sampler sampler = {0};
    crux_status status = create_sampler(state, &sampler, a.program, rows, x, out);
    if (status == CRUX_OK) status = draw(state, &sampler, a.program, rows, out);
    gp_points_destroy(&sampler.points);
    crux_array_destroy(&sampler.cross);
    crux_array_destroy(&sampler.covariance);
    crux_array_destroy(&sampler.draws);
    free(sampler.values);
    return status;
}
