/* SPDX-License-Identifier: BSD-3-Clause */
/* Test rows. Those for which the grid has nodes go through the same interpolation, and the others use the kernel
 * itself. A row between the nodes of a lattice may be interpolated too, but only along an axis as fine as an automatic
 * one. */
#include "apps/gp/ski/ski.h"

#include "apps/gp/cg/cloud.h"
#include "base/size.h"

#include <stdlib.h>
#include <string.h>

/* Where every axis is a lattice the kernel itself is exact, so up to this many of its values are preferred. */
static const double CHEAP_PAIRS = 2e9;

enum way { ON_GRID, BETWEEN_NODES, BY_KERNEL, WAYS };

/* The grid with its fine lattices made cubic, unless so many rows between their nodes had better use the kernel. */
static crux_grid between_nodes(const struct ski *ski, int64_t rows) {
    crux_grid grid = ski->grid;
    if (crux_grid_weights(&grid) == 0 && (double)rows * (double)ski->system->problem.rows <= CHEAP_PAIRS) return grid;
    for (int a = 0; a < grid.axes; a++)
        grid.axis[a].cubic |=
            grid.axis[a].nodes >= 4 && SKI_STEPS_A_LENGTH * grid.axis[a].step <= gp_shortest_length(&ski->program, a);
    return grid;
}

static enum way way_of(const struct ski *ski, const crux_grid *between, const double *x, struct ski_place *place) {
    return ski_locate(&ski->grid, x, place) ? ON_GRID : ski_locate(between, x, place) ? BETWEEN_NODES : BY_KERNEL;
}

/* Every rank needs every mean, and making one costs less than sending it. */
static crux_status interpolate_means(const struct ski *ski, const crux_grid *grid, crux_array *field, int64_t rows,
                                     const double *x, double *mean) {
    const struct gp_problem *problem = &ski->system->problem;
    struct ski_stencils stencils = {0};
    const int64_t columns = crux_array_layout(field)->shape[1];
    crux_array *points = NULL, *means = NULL;
    crux_status status =
        gp_array(problem, &points, crux_layout_replicated(CRUX_FLOAT64, rows, grid->axes, problem->tile), x);
    if (status == CRUX_OK)
        status =
            gp_array(problem, &means, crux_layout_replicated(problem->precision, rows, columns, problem->tile), NULL);
    if (status == CRUX_OK) status = ski_stencils_create(ski, &stencils, grid, points, false);
    if (status == CRUX_OK) {
        CRUX_FOR_MY_TILES (means, tile)
            crux_submit_grid_interpolate(ski->system->sequence, grid, ski_stencil(&stencils, crux_tile_index(tile, 0)),
                                         CRUX_ALL_COLUMNS, ski_whole(field), crux_no_tile, crux_no_tile, tile);
        status = crux_wait(ski->system->sequence);
    }
    if (status == CRUX_OK) status = crux_array_get(means, mean);
    ski_stencils_destroy(&stencils);
    crux_array_destroy(&points);
    crux_array_destroy(&means);
    return status;
}

/* The test rows that go one way. */
struct subset {
    int64_t *row;
    double *x, *mean;
};

static crux_status find_means(const struct ski *ski, crux_array *alpha, crux_array *field, struct subset some,
                              int64_t rows, const double *x, double *mean) {
    const int64_t width = ski->grid.axes, columns = crux_array_layout(alpha)->shape[1];
    int64_t off_grid = 0;
    for (int64_t i = 0; i < rows; i++) off_grid += !ski_locate(&ski->grid, x + i * width, NULL);
    const crux_grid between = between_nodes(ski, off_grid);
    ski_submit_spread(ski, CRUX_ALL_COLUMNS, alpha, ski_whole(field));
    crux_submit_grid_convolve(ski->system->sequence, &ski->grid, ski_whole(ski->eigenvalues), CRUX_ALL_COLUMNS,
                              ski_whole(field));
    for (enum way way = 0; way < (off_grid ? WAYS : BETWEEN_NODES); way++) {
        int64_t count = 0;
        for (int64_t i = 0; i < rows; i++) {
            if (way_of(ski, &between, x + i * width, NULL) != way) continue;
            memcpy(some.x + count * width, x + i * width, width * sizeof *x);
            some.row[count++] = i;
        }
        if (count == 0) continue;
        CRUX_TRY(way == BY_KERNEL
                     ? gp_kernel_mean(ski->system, alpha, count, some.x, some.mean)
                     : interpolate_means(ski, way == ON_GRID ? &ski->grid : &between, field, count, some.x, some.mean));
        for (int64_t i = 0; i < count; i++)
            memcpy(mean + some.row[i] * columns, some.mean + i * columns, columns * sizeof *mean);
    }
    return CRUX_OK;
}

crux_status ski_mean(void *self, crux_array *alpha, int64_t rows, const double *x, double *mean) {
    const struct ski *ski = self;
    const struct gp_problem *problem = &ski->system->problem;
    const int64_t columns = crux_array_layout(alpha)->shape[1];
    const struct subset some = {crux_allocate(rows, sizeof *some.row),
                                crux_allocate(rows * problem->columns, sizeof *some.x),
                                crux_allocate(rows * columns, sizeof *some.mean)};
    const bool room = some.row && some.x && some.mean;
    crux_array *field = NULL;
    crux_status status = crux_agree(problem->group, room ? CRUX_OK : CRUX_ERR_MEMORY);
    if (status == CRUX_OK)
        status = gp_array(problem, &field,
                          crux_layout_replicated(problem->precision, crux_grid_nodes(&ski->grid), columns, 0), NULL);
    if (room && status == CRUX_OK) status = find_means(ski, alpha, field, some, rows, x, mean);
    crux_array_destroy(&field);
    free(some.row);
    free(some.x);
    free(some.mean);
    return status;
}

/* Makes the columns of a field the rows of W of its test rows, and tells which of them have one. */
static crux_columns write_rows(const struct ski *ski, const crux_grid *between, const double *x, crux_tile field) {
    crux_columns columns = 0;
    crux_view view;
    crux_submit_fill(ski->system->sequence, 0, field);
    if (crux_tile_acquire(field, CRUX_READ_WRITE, &view) != CRUX_OK) return 0; /* Then the fill has failed too. */
    for (int64_t j = 0; j < view.columns; j++) {
        struct ski_place place;
        if (way_of(ski, between, x + (crux_tile_start(field, 1) + j) * ski->grid.axes, &place) == BY_KERNEL) continue;
        ski_write_row(&ski->grid, &place, view, j);
        columns |= (crux_columns)1 << j;
    }
    crux_tile_release(field);
    return columns;
}

crux_status ski_cross(void *self, int64_t rows, const double *x, crux_array *block, double *prior) {
    const struct ski *ski = self;
    const crux_grid between = between_nodes(ski, 0);
    bool outside = false;
    crux_view kernel;
    CRUX_TRY(crux_wait(ski->system->sequence));
    CRUX_TRY(
        crux_tile_acquire(ski_whole(ski->kernel), CRUX_READ, &kernel)); /* Tasks have used it, so it cannot fail. */
    for (int64_t j = 0; j < rows; j++) {
        struct ski_place place;
        if (way_of(ski, &between, x + j * ski->grid.axes, &place) == BY_KERNEL)
            outside = true;
        else
            prior[j] = ski_covariance(&ski->grid, kernel, &place, &place);
    }
    crux_tile_release(ski_whole(ski->kernel));
    crux_group_broadcast(ski->system->problem.group, 0, prior, rows * sizeof *prior);
    if (outside) CRUX_TRY(gp_kernel_cross(ski->system, rows, x, block));
    CRUX_FOR_MY_TILES (ski->fields, field) {
        const crux_columns columns = write_rows(ski, &between, x, field);
        if (!columns) continue;
        crux_submit_grid_convolve(ski->system->sequence, &ski->grid, ski_whole(ski->eigenvalues), columns, field);
        ski_submit_interpolate(ski, columns, field, NULL, block);
    }
    return CRUX_OK;
}
