/* SPDX-License-Identifier: BSD-3-Clause */
/* Variances from the nearest rows, and for both estimates a measure of where they fail.
 *
 * The neighbours predict a test row with some weights a. Their variance is too large by r^T A^-1 r, with r = k* - A a.
 * As P <= A, that is at most r^T P^-1 r: the mean square of k*^T w - a^T (A w) over draws w from N(0, P^-1), which
 * takes no solve. The pivots have the weights P^-1 q*, for their part q* of k*, and the same r shows what they miss.
 * These doubts can be far above the errors, so they only tell which rows to check. */
#include "apps/gp/cg/state.h"

#include "base/size.h"

#include <crux/random.h>
#include <math.h>
#include <stdlib.h>

enum { DRAWS = CG_CHECKS / 2 };

/* x = P^-1 b */
static void precondition(const struct gp_solver_state *state) {
    const struct cg_blocks *blocks = &state->blocks;
    blocks->woodbury.apply(blocks->woodbury.data, state->system.sequence, blocks->b, blocks->x, blocks->mask);
}

/* Leaves w in the first columns of the blocks' x, and A w in those of their b. */
static crux_status draw(const struct gp_solver_state *state) {
    const struct cg_blocks *blocks = &state->blocks;
    crux_sequence *sequence = state->system.sequence;
    const uint64_t seed = state->system.problem.seed + crux_random_stream("gp.excess");
    for (int64_t c = 0; c < blocks->sides; c++) blocks->mask[c] = c < DRAWS;
    CRUX_TRY(crux_woodbury_draw(state->p.woodbury, sequence, seed, blocks->b));
    precondition(state);
    state->op->multiply(state->self, sequence, blocks->x, blocks->b, blocks->mask);
    return CRUX_OK;
}

static void find_doubts(int64_t rows, const double *whole, const double *seen, double *doubt) {
    for (int64_t i = 0; i < rows; i++) {
        doubt[i] = 0;
        for (int64_t e = i * DRAWS; e < (i + 1) * DRAWS; e++) doubt[i] += pow(whole[e] - seen[e], 2) / DRAWS;
    }
}

/* `work` has DRAWS numbers for each training row, and twice as many for each test row. */
static crux_status survey(struct gp_solver_state *state, struct cg_tests tests, double *work, struct cg_estimates e) {
    const struct gp_system *system = &state->system;
    double *draws = work, *seen = draws + system->problem.rows * DRAWS, *whole = seen + tests.rows * DRAWS;
    CRUX_TRY(draw(state));
    CRUX_TRY(cg_read_block(system, state->blocks.b, DRAWS, draws));
    CRUX_TRY(gp_neighbour_variances(system, tests.rows, tests.x, (struct gp_local_means){DRAWS, draws, seen},
                                    e.local.variance));
    CRUX_TRY(cg_read_block(system, state->blocks.x, DRAWS, draws));
    CRUX_TRY(cg_means(state, DRAWS, draws, tests.rows, tests.x, whole));
    find_doubts(tests.rows, whole, seen, e.local.doubt);
    if (state->p.rank == 0) return CRUX_OK;
    precondition(state);
    CRUX_TRY(cg_read_block(system, state->blocks.x, DRAWS, draws));
    CRUX_TRY(cg_pivot_means(state, DRAWS, draws, tests, seen));
    find_doubts(tests.rows, whole, seen, e.pivots.doubt);
    return CRUX_OK;
}

crux_status cg_survey(struct gp_solver_state *state, struct cg_tests tests, struct cg_estimates estimates) {
    const struct gp_problem *problem = &state->system.problem;
    double *work = crux_allocate(problem->rows + 2 * tests.rows, DRAWS * sizeof *work);
    crux_status status = crux_agree(problem->group, work ? CRUX_OK : CRUX_ERR_MEMORY);
    if (work && status == CRUX_OK) status = survey(state, tests, work, estimates);
    free(work);
    return status;
}
