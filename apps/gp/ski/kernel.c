/* SPDX-License-Identifier: BSD-3-Clause */
/* What follows from a covariance: the grid and W, which are kept while they serve, and G's eigenvalues. */
#include "apps/gp/ski/ski.h"

#include "base/size.h"

#include <inttypes.h>
#include <stdlib.h>

crux_status ski_stencils_create(const struct ski *ski, struct ski_stencils *stencils, const crux_grid *grid,
                                crux_array *x, bool transposes) {
    const struct gp_problem *problem = &ski->system->problem;
    const int64_t rows = crux_array_layout(x)->shape[0], tile = crux_tile_rows(ski_whole(x));
    crux_layout weights = crux_layout_replicated(problem->precision, crux_grid_weights(grid), rows, 0);
    weights.tile[1] = tile;
    CRUX_TRY(gp_array(problem, &stencils->first, crux_layout_replicated(CRUX_INT32, rows, 1, tile), NULL));
    if (weights.shape[0] > 0) CRUX_TRY(gp_array(problem, &stencils->weights, weights, NULL));
    if (transposes)
        CRUX_TRY(gp_array(problem, &stencils->order, crux_layout_replicated(CRUX_INT64, rows, 1, tile), NULL));
    CRUX_FOR_MY_TILES (x, part)
        crux_submit_grid_locate(ski->system->sequence, grid, part, ski_stencil(stencils, crux_tile_index(part, 0)));
    return CRUX_OK;
}

void ski_stencils_destroy(struct ski_stencils *stencils) {
    crux_array_destroy(&stencils->first);
    crux_array_destroy(&stencils->weights);
    crux_array_destroy(&stencils->order);
}

crux_stencil ski_stencil(const struct ski_stencils *stencils, int64_t tile) {
    return (crux_stencil){crux_tile_at(stencils->first, tile, 0),
                          stencils->weights ? crux_tile_at(stencils->weights, 0, tile) : crux_no_tile,
                          stencils->order ? crux_tile_at(stencils->order, tile, 0) : crux_no_tile};
}

crux_status ski_require_reals(const struct ski *ski, const crux_grid *grid, double reals) {
    const struct gp_problem *problem = &ski->system->problem;
    const double bytes = reals * (double)crux_type_size(problem->precision);
    double lacking = bytes > (double)crux_context_memory(crux_group_context(problem->group));
    crux_group_max(problem->group, &lacking, 1);
    if (lacking == 0) return CRUX_OK;
    return CRUX_FAIL(CRUX_ERR_TOO_LARGE,
                     "a grid of %" PRId64 " nodes needs %s, which is more than is free; lower ski.grid",
                     crux_grid_nodes(grid), CRUX_BYTES(bytes));
}

void ski_drop_grid(struct ski *ski) {
    ski->grid.axes = 0;
    ski_stencils_destroy(&ski->rows);
    gp_points_destroy(&ski->lags);
    gp_points_destroy(&ski->origin);
    crux_array_destroy(&ski->kernel);
    crux_array_destroy(&ski->eigenvalues);
    crux_array_destroy(&ski->inverse);
    crux_array_destroy(&ski->fields);
}

/* With two rows on one node, W M W^T is singular whatever M is, and so no preconditioner. */
static crux_status find_distinct(const struct ski *ski, const crux_grid *grid, bool *distinct) {
    const struct gp_problem *problem = &ski->system->problem;
    *distinct = ski->regular && crux_grid_weights(grid) == 0;
    if (!*distinct) return CRUX_OK;
    bool *taken = crux_allocate(crux_grid_nodes(grid), sizeof *taken);
    for (int64_t i = 0; taken && *distinct && i < problem->rows; i++) {
        struct ski_place place;
        ski_locate(grid, problem->x + i * problem->columns, &place);
        int64_t node = 0;
        for (int a = grid->axes - 1; a >= 0; a--) node = node * grid->axis[a].nodes + place.first[a];
        *distinct = !taken[node];
        taken[node] = true;
    }
    const crux_status status = crux_agree(problem->group, taken ? CRUX_OK : CRUX_ERR_MEMORY);
    free(taken);
    return status;
}

static crux_status create_grid(struct ski *ski, const crux_grid *grid) {
    const struct gp_problem *problem = &ski->system->problem;
    const int64_t lags = crux_grid_lags(grid);
    const crux_layout column = crux_layout_replicated(problem->precision, lags, 1, 0);
    const double a_lag = (double)crux_gp_feature_count(&ski->program) + 3 + 2 * grid->axes;
    ski_drop_grid(ski);
    CRUX_TRY(ski_require_reals(ski, grid,
                               (double)lags * a_lag + 2 * (double)crux_fft_spectrum_rows(crux_grid_circulant(grid))));
    bool distinct = false;
    CRUX_TRY(find_distinct(ski, grid, &distinct));
    CRUX_TRY(ski_stencils_create(ski, &ski->rows, grid, ski->system->rows.x, true));
    CRUX_TRY(gp_points_create(problem, &ski->lags, &ski->program, lags, 0, NULL));
    CRUX_TRY(gp_points_create(problem, &ski->origin, &ski->program, 1, 0, NULL));
    CRUX_TRY(gp_array(problem, &ski->kernel, column, NULL));
    CRUX_TRY(gp_array(problem, &ski->eigenvalues, column, NULL));
    if (distinct) CRUX_TRY(gp_array(problem, &ski->inverse, column, NULL));
    crux_submit_grid_lags(ski->system->sequence, grid, ski_whole(ski->lags.x));
    ski->grid = *grid;
    return CRUX_OK;
}

static bool same_grid(const crux_grid *a, const crux_grid *b) {
    bool same = a->axes == b->axes;
    for (int k = 0; same && k < a->axes; k++)
        same = a->axis[k].origin == b->axis[k].origin && a->axis[k].step == b->axis[k].step &&
               a->axis[k].nodes == b->axis[k].nodes && a->axis[k].cubic == b->axis[k].cubic;
    return same;
}

/* A difference is small where the kernel is not, so about the origin its features keep their digits. */
static crux_status centre_program(struct ski *ski) {
    const crux_gp_program *program = ski->system->a.program;
    crux_gp_input *input = ski->program.input ? ski->program.input : crux_allocate(program->inputs, sizeof *input);
    ski->program = (crux_gp_program){program->ops, program->inputs, program->op, input};
    for (int k = 0; input && k < program->inputs; k++) {
        input[k] = program->input[k];
        input[k].origin = 0;
    }
    return crux_agree(ski->system->problem.group, input ? CRUX_OK : CRUX_ERR_MEMORY);
}

void ski_submit_kernel(const struct ski *ski, struct gp_points differences, crux_array *kernel) {
    gp_submit_features(ski->system->sequence, &ski->program, differences);
    gp_submit_cross(ski->system->sequence, &ski->program, differences, ski->origin, kernel);
}

crux_status ski_prepare(void *self) {
    struct ski *ski = self;
    const struct gp_system *system = ski->system;
    crux_grid grid;
    CRUX_TRY(centre_program(ski));
    CRUX_TRY(ski_choose_grid(&system->problem, system->a.program, ski->column, &grid));
    if (!same_grid(&grid, &ski->grid)) CRUX_TRY(create_grid(ski, &grid));
    gp_submit_features(system->sequence, &ski->program, ski->origin);
    ski_submit_kernel(ski, ski->lags, ski->kernel);
    crux_submit_grid_spectrum(system->sequence, &grid, ski_whole(ski->kernel), ski_whole(ski->eigenvalues),
                              system->mean_diagonal, ski_whole(ski->inverse));
    return CRUX_OK;
}
