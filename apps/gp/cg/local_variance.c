/* SPDX-License-Identifier: BSD-3-Clause */
/* Variances from the nearest rows, and a measure of where those are not enough.
 *
 * The neighbours predict a test row with some weights a. Their variance is too large by r^T A^-1 r, with r = k* - A a.
 * As P <= A, that is at most r^T P^-1 r: the mean square of k*^T w - a^T (A w) over draws w from N(0, P^-1), which
 * takes no solve. The bound is loose, so it only tells which rows to check. */
#include "apps/gp/cg/state.h"

#include "base/size.h"

#include <crux/random.h>
#include <math.h>
#include <stdlib.h>

enum { DRAWS = CG_CHECKS / 2 };

/* Leaves w in the first columns of the blocks' x, and A w in those of their b. */
static crux_status draw(const struct gp_solver_state *state) {
    const struct cg_blocks *blocks = &state->blocks;
    crux_sequence *sequence = state->system.sequence;
    const uint64_t seed = state->system.problem.seed + crux_random_stream("gp.excess");
    for (int64_t c = 0; c < blocks->sides; c++) blocks->mask[c] = c < DRAWS;
    CRUX_TRY(crux_woodbury_draw(state->p.woodbury, sequence, seed, blocks->b));
    blocks->woodbury.apply(blocks->woodbury.data, sequence, blocks->b, blocks->x, blocks->mask);
    state->op->multiply(state->self, sequence, blocks->x, blocks->b, blocks->mask);
    return CRUX_OK;
}

static crux_status read_draws(const struct gp_system *system, crux_array *block, double *values) {
    crux_array *whole = NULL;
    CRUX_TRY(cg_replicated(system, &whole, DRAWS, NULL));
    cg_gather(system->sequence, block, whole);
    crux_status status = crux_wait(system->sequence);
    if (status == CRUX_OK) status = crux_array_get(whole, values);
    crux_array_destroy(&whole);
    return status;
}

/* `work` has DRAWS numbers for each training row, and twice as many for each test row. */
static crux_status estimate(struct gp_solver_state *state, struct cg_tests tests, double *work, double *variance,
                            double *excess) {
    const struct gp_system *system = &state->system;
    const int64_t rows = system->problem.rows;
    double *draws = work, *local = draws + rows * DRAWS, *whole = local + tests.rows * DRAWS;
    CRUX_TRY(draw(state));
    CRUX_TRY(read_draws(system, state->blocks.b, draws));
    CRUX_TRY(
        gp_neighbour_variances(system, tests.rows, tests.x, (struct gp_local_means){DRAWS, draws, local}, variance));
    CRUX_TRY(read_draws(system, state->blocks.x, draws));
    CRUX_TRY(cg_means(state, DRAWS, draws, tests.rows, tests.x, whole));
    for (int64_t i = 0; i < tests.rows; i++) {
        excess[i] = 0;
        for (int64_t e = i * DRAWS; e < (i + 1) * DRAWS; e++) excess[i] += pow(whole[e] - local[e], 2) / DRAWS;
    }
    return CRUX_OK;
}

crux_status cg_local_variances(struct gp_solver_state *state, struct cg_tests tests, double *variance, double *excess) {
    const struct gp_problem *problem = &state->system.problem;
    double *work = crux_allocate(problem->rows + 2 * tests.rows, DRAWS * sizeof *work);
    crux_status status = crux_agree(problem->group, work ? CRUX_OK : CRUX_ERR_MEMORY);
    if (work && status == CRUX_OK) status = estimate(state, tests, work, variance, excess);
    free(work);
    return status;
}
