/* SPDX-License-Identifier: BSD-3-Clause */
/* Blocks of right-hand sides, and conjugate gradients on them with the operator and its preconditioners. */
#include "apps/gp/cg/state.h"

#include "base/size.h"

#include <math.h>
#include <stdlib.h>

void cg_drop_blocks(struct cg_blocks *blocks) {
    crux_cg_destroy(&blocks->cg);
    crux_array_destroy(&blocks->b);
    crux_array_destroy(&blocks->x);
    free(blocks->column);
    free(blocks->mask);
    *blocks = (struct cg_blocks){0};
}

static crux_status create_blocks(struct cg_blocks *blocks, const struct gp_problem *problem, crux_layout layout) {
    blocks->column = crux_allocate(layout.shape[1], sizeof *blocks->column);
    blocks->mask = crux_allocate(layout.shape[1], sizeof *blocks->mask);
    CRUX_TRY(crux_agree(problem->group, blocks->column && blocks->mask ? CRUX_OK : CRUX_ERR_MEMORY));
    CRUX_TRY(gp_array(problem, &blocks->b, layout, NULL));
    CRUX_TRY(gp_array(problem, &blocks->x, layout, NULL));
    return crux_cg_create(&blocks->cg, problem->group, &layout);
}

crux_status cg_use_blocks(struct gp_solver_state *state, int64_t sides, int64_t probes) {
    struct cg_blocks *blocks = &state->blocks;
    CRUX_TRY(gp_iterative_admit(state));
    if (!blocks->cg || blocks->sides != sides || blocks->probes != probes) cg_drop_blocks(blocks);
    if (blocks->current) return CRUX_OK;
    crux_layout layout;
    blocks->sides = sides;
    blocks->probes = probes;
    CRUX_TRY(state->op->blocks(state->self, sides, probes, &layout));
    if (!blocks->cg) CRUX_TRY(create_blocks(blocks, &state->system.problem, layout));
    if (!state->p.woodbury) CRUX_TRY(cg_make_preconditioner(state));
    CRUX_TRY(crux_woodbury_inverse(state->p.woodbury, blocks->b, &blocks->woodbury));
    blocks->current = true;
    return CRUX_OK;
}

void cg_gather(crux_sequence *sequence, crux_array *block, crux_array *to) {
    const int64_t last = crux_array_find(block, 1, crux_array_layout(to)->shape[1] - 1);
    CRUX_FOR_MY_TILES (to, tile) {
        const int64_t i = crux_tile_index(tile, 0);
        const crux_box holders = crux_box_of(to, i, i + 1, 0, 1);
        for (int64_t j = 0; j <= last; j++) {
            crux_share(sequence, crux_tile_at(block, i, j), 1, &holders);
            crux_submit_copy(sequence, crux_tile_at(block, i, j), tile);
            crux_unshare(sequence);
        }
    }
}

void cg_scatter(crux_sequence *sequence, crux_array *from, crux_array *block) {
    CRUX_FOR_MY_TILES (block, tile) crux_submit_copy(sequence, cg_rows_of(from, tile), tile);
}

crux_status cg_read_block(const struct gp_system *system, crux_array *block, int64_t columns, double *values) {
    crux_array *first = NULL;
    CRUX_TRY(cg_beside_diagonal(system, &first, columns, NULL));
    cg_gather(system->sequence, block, first);
    const crux_status status = cg_read_column(system, first, values);
    crux_array_destroy(&first);
    return status;
}

/* The operator's own preconditioner for the sides. The probes need the one whose determinant is known. */
static void precondition_apart(void *data, crux_sequence *sequence, crux_array *x, crux_array *y, const bool *active) {
    const struct gp_solver_state *state = data;
    const struct cg_blocks *blocks = &state->blocks;
    const int64_t columns = blocks->sides + blocks->probes;
    for (int64_t c = 0; c < columns; c++) blocks->mask[c] = active[c] && c < blocks->sides;
    state->op->precondition(state->self, sequence, x, y, blocks->mask);
    for (int64_t c = 0; c < columns; c++) blocks->mask[c] = active[c] && c >= blocks->sides;
    if (blocks->probes > 0) blocks->woodbury.apply(blocks->woodbury.data, sequence, x, y, blocks->mask);
}

crux_status cg_solve_blocks(struct gp_solver_state *state, crux_cg_options options) {
    const struct cg_blocks *blocks = &state->blocks;
    const struct gp_operator *op = state->op;
    const bool apart = op->preconditions && op->preconditions(state->self);
    if (options.tolerance == 0) options.tolerance = state->system.problem.cg.tolerance;
    options.iterations = state->system.problem.cg.iterations;
    options.probes = blocks->probes;
    CRUX_TRY(crux_cg_solve(blocks->cg, state->system.sequence, (crux_operator){op->multiply, state->self},
                           apart ? (crux_operator){precondition_apart, state} : blocks->woodbury, blocks->b, blocks->x,
                           &options, blocks->column));
    for (const crux_cg_column *c = blocks->column; c < blocks->column + blocks->sides + blocks->probes; c++)
        if (c->reason == CRUX_CG_BROKE_DOWN && !(c->residual <= options.tolerance))
            return CRUX_FAIL(CRUX_ERR_NOT_SPD, "conjugate gradients broke down: the matrix is singular to rounding");
    return CRUX_OK;
}

void cg_report_blocks(const struct gp_solver_state *state, struct gp_iteration *worst) {
    const struct cg_blocks *blocks = &state->blocks;
    for (const crux_cg_column *c = blocks->column; c < blocks->column + blocks->sides + blocks->probes; c++) {
        if (c->reason == CRUX_CG_SETTLED) continue;
        if (c->iterations > worst->iterations) worst->iterations = c->iterations;
        worst->residual = fmax(worst->residual, c->residual);
        if (c->reason == CRUX_CG_CONVERGED || c->residual <= state->system.problem.cg.tolerance) continue;
        worst->ran_out = true;
        worst->stalled |= c->reason == CRUX_CG_STALLED;
    }
}
