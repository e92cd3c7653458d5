/* SPDX-License-Identifier: BSD-3-Clause */
/* How far the predicted means are from those of the exact solution, in units of their standard deviations.
 *
 * The tolerance is relative to y, and where the data are dense the function is known far better than that. A residual r
 * moves a mean by k*^T A^-1 r, which is at most |r| / sqrt(min D) deviations, and mostly far less. So unless that bound
 * is small, the solve goes on for a while, and the means are compared. The second ones are made of weights that round
 * differently, so the comparison also shows what float32 loses in the sum k*^T alpha, whose terms all but cancel. */
#include "apps/gp/cg/state.h"

#include "base/size.h"

#include <math.h>
#include <stdlib.h>

/* A bound that needs no second look; how much of the residual the further solve leaves; a factor that changes every
 * weight's digits. */
static const double HARMLESS = 0.02, LEFT = 0.05, RESCALING = 0.7;

static crux_status fill_block(const struct gp_system *system, const double *values, crux_array *block) {
    crux_array *column = NULL;
    CRUX_TRY(cg_beside_diagonal(system, &column, 1, values));
    cg_scatter(system->sequence, column, block);
    const crux_status status = crux_wait(system->sequence);
    crux_array_destroy(&column);
    return status;
}

/* Improves `weights`, if there may be a need. */
static crux_status refine(struct gp_solver_state *state, const double *deviations, double *weights, bool *refined) {
    const struct gp_system *system = &state->system;
    CRUX_TRY(cg_use_blocks(state, 1, 0));
    CRUX_TRY(fill_block(system, deviations, state->blocks.b));
    CRUX_TRY(fill_block(system, weights, state->blocks.x));
    CRUX_TRY(cg_solve_blocks(state, (crux_cg_options){.tolerance = INFINITY, .warm = true}));
    const double residual = state->blocks.column->residual * state->blocks.column->norm;
    const double harmless = HARMLESS * sqrt(system->least_diagonal), ceiling = fmax(harmless, LEFT * residual);
    *refined = residual > harmless;
    if (!*refined) return CRUX_OK;
    CRUX_TRY(cg_solve_blocks(state, (crux_cg_options){.tolerance = INFINITY, .ceilings = &ceiling, .warm = true}));
    return cg_read_block(system, state->blocks.x, 1, weights);
}

/* `weights` has room for the training rows, and `second` for the test rows. */
static crux_status compare(struct gp_solver_state *state, const double *alpha, struct cg_tests tests, double *weights,
                           double *second, struct gp_prediction *out) {
    const struct gp_problem *problem = &state->system.problem;
    bool refined = false;
    for (int64_t i = 0; i < problem->rows; i++) weights[i] = alpha[i];
    CRUX_TRY(refine(state, out->deviations, weights, &refined));
    if (!refined && problem->precision == CRUX_FLOAT64) return CRUX_OK;
    for (int64_t i = 0; i < problem->rows; i++) weights[i] *= RESCALING;
    CRUX_TRY(cg_means(state, 1, weights, tests.rows, tests.x, second));
    for (int64_t i = 0; i < tests.rows; i++) /* A deviation of 0 is rounding's, and sd_error has told of it. */
        if (out->variance[i] > 0)
            out->mean_error =
                fmax(out->mean_error, fabs(second[i] / RESCALING - out->mean[i]) / sqrt(out->variance[i]));
    crux_group_broadcast(problem->group, 0, &out->mean_error, sizeof out->mean_error);
    return CRUX_OK;
}

crux_status cg_check_means(struct gp_solver_state *state, const double *alpha, struct cg_tests tests,
                           struct gp_prediction *out) {
    const struct gp_problem *problem = &state->system.problem;
    double *work = crux_allocate(problem->rows + tests.rows, sizeof *work);
    crux_status status = crux_agree(problem->group, work ? CRUX_OK : CRUX_ERR_MEMORY);
    if (work && status == CRUX_OK) status = compare(state, alpha, tests, work, work + problem->rows, out);
    free(work);
    return status;
}
