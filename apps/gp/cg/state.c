/* SPDX-License-Identifier: BSD-3-Clause */
/* The iterative solver's life, and the diagonal D of each covariance. */
#include "apps/gp/cg/state.h"

#include "base/size.h"

#include <math.h>
#include <stdlib.h>

int64_t cg_most_rank(const struct gp_problem *problem, int64_t auto_rank) {
    const bool chosen = problem->cg.rank != GP_AUTO_RANK;
    const int64_t wanted = chosen ? problem->cg.rank : auto_rank, most = chosen ? problem->rows : problem->rows / 4;
    return wanted < most ? wanted : most;
}

/* Five blocks, and one more of others' rows or sums; the factor, and its copy when it ends early; and what all hold. */
double gp_iterative_memory(const struct gp_problem *problem, int64_t auto_rank, bool by_rows) {
    const double spare_bytes = 48e6, rows = (double)problem->rows, size = (double)crux_type_size(problem->precision);
    const double ranks = crux_group_size(problem->group), rank = (double)cg_most_rank(problem, auto_rank);
    const double sides = (double)problem->bases + 1, columns = sides + (double)problem->cg.probes;
    const double blocks = 5 * ceil(columns / ranks) + (by_rows && ranks > 1 ? 2 * columns : 0);
    const double factor = 2 * rank / (by_rows ? ranks : 1);
    const double held = 8 * (4 * (double)problem->columns + 3 * sides + 6) + size * 4 * sides;
    return rows * (size * (blocks + factor) + held) + 32 * rank * rank + spare_bytes;
}

crux_status cg_replicated(const struct gp_system *system, crux_array **array, int64_t columns, const double *values) {
    const struct gp_problem *problem = &system->problem;
    return gp_array(problem, array, crux_layout_replicated(problem->precision, problem->rows, columns, problem->tile),
                    values);
}

static void destroy_rows(struct gp_solver_state *state) {
    gp_points_destroy(&state->system.rows);
    crux_array_destroy(&state->system.diagonal);
    crux_array_destroy(&state->y_variance);
    crux_array_destroy(&state->variances);
    crux_array_destroy(&state->white_only);
}

static crux_status create_rows(struct gp_solver_state *state) {
    struct gp_system *system = &state->system;
    const struct gp_problem *problem = &system->problem;
    destroy_rows(state);
    CRUX_TRY(gp_points_create(problem, &system->rows, system->a.program, problem->rows, problem->tile, problem->x));
    if (problem->y_variance) CRUX_TRY(cg_replicated(system, &state->y_variance, 1, problem->y_variance));
    CRUX_TRY(cg_replicated(system, &state->variances, 2, NULL));
    CRUX_TRY(gp_array(problem, &state->white_only, crux_layout_replicated(problem->precision, 2, 1, 0),
                      (const double[]){0, 1}));
    return cg_replicated(system, &system->diagonal, 1, NULL);
}

static crux_status make_diagonal(struct gp_solver_state *state) {
    struct gp_system *system = &state->system;
    crux_sequence *sequence = system->sequence;
    double summary[CRUX_DIAGONAL_FIELDS] = {0};
    gp_submit_features(sequence, system->a.program, system->rows);
    CRUX_FOR_MY_TILES (system->diagonal, d) {
        const crux_tile variances = cg_rows_of(state->variances, d);
        crux_submit_gp_variance(sequence, system->a.program, cg_rows_of(system->rows.features, d), variances);
        crux_submit_fill(sequence, system->a.noise, d);
        crux_submit_thin_product(sequence, 1, 1, variances, crux_tile_at(state->white_only, 0, 0), d);
        if (state->y_variance) crux_submit_add(sequence, cg_rows_of(state->y_variance, d), d);
    }
    CRUX_TRY(crux_diagonal_summary(sequence, system->diagonal, summary));
    system->least_diagonal = summary[CRUX_DIAGONAL_LEAST];
    system->mean_diagonal = summary[CRUX_DIAGONAL_SUM] / (double)system->problem.rows;
    if (system->least_diagonal > 0 && isfinite(system->mean_diagonal)) return CRUX_OK;
    return CRUX_FAIL(CRUX_ERR_NOT_SPD, "the noise is not positive and finite in every row");
}

crux_status cg_prepare(struct gp_solver_state *state, struct gp_covariance a) {
    const uint64_t fingerprint = gp_covariance_fingerprint(a);
    state->system.a = a;
    if (state->prepared && state->fingerprint == fingerprint) return CRUX_OK;
    state->prepared = state->blocks.current = false;
    crux_woodbury_destroy(&state->p.woodbury);
    if (!state->system.diagonal) CRUX_TRY(create_rows(state));
    CRUX_TRY(make_diagonal(state));
    if (state->op->prepare) CRUX_TRY(state->op->prepare(state->self));
    state->prepared = true;
    state->fingerprint = fingerprint;
    return CRUX_OK;
}

crux_status gp_iterative_admit(const struct gp_solver_state *state) {
    const struct gp_problem *problem = &state->system.problem;
    if (state->blocks.cg) return CRUX_OK;
    return gp_require_memory(problem->group, state->op->memory(problem), state->op->what, problem->rows);
}

void gp_iterative_destroy(struct gp_solver_state **address) {
    struct gp_solver_state *state = *address;
    if (!state) return;
    if (state->self) state->op->destroy(state->self);
    crux_sequence_destroy(&state->system.sequence);
    cg_drop_blocks(&state->blocks);
    cg_drop_preconditioner(&state->p);
    destroy_rows(state);
    free(state);
    *address = NULL;
}

crux_status gp_iterative_create(struct gp_solver_state **created, const struct gp_problem *given,
                                const struct gp_operator *op) {
    struct gp_system system = {.problem = *given, .workers = gp_count_workers(given->group)};
    if (given->tile == 0) system.problem.tile = op->tile(given, system.workers);
    if (system.problem.tile > given->rows) system.problem.tile = given->rows;

    struct gp_solver_state *state = crux_allocate(1, sizeof *state);
    crux_status status = crux_agree(given->group, state ? CRUX_OK : CRUX_ERR_MEMORY);
    if (state) *state = (struct gp_solver_state){.system = system, .op = op};
    if (state && status == CRUX_OK) status = crux_sequence_create(&state->system.sequence, given->group);
    if (state && status == CRUX_OK) status = op->create(&state->self, &state->system);
    if (status != CRUX_OK) gp_iterative_destroy(&state);
    *created = state;
    return status;
}
