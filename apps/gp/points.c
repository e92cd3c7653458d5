/* SPDX-License-Identifier: BSD-3-Clause */
/* Kernel matrices from sets of rows. Every rank has the rows, and makes its own tiles: no kernel value is ever sent. */
#include "apps/gp/algebra.h"

#include "base/size.h"

#include <stdlib.h>

/* `layout` is that of x. */
static crux_status create(const struct gp_problem *problem, struct gp_points *points, const crux_gp_program *program,
                          crux_layout layout, const double *x) {
    CRUX_TRY(gp_array(problem, &points->x, layout, x));
    layout.type = problem->precision;
    layout.shape[1] = crux_gp_feature_count(program);
    return gp_array(problem, &points->features, layout, NULL);
}

crux_status gp_points_create(const struct gp_problem *problem, struct gp_points *points, const crux_gp_program *program,
                             int64_t rows, int64_t tile, const double *x) {
    return create(problem, points, program, crux_layout_replicated(CRUX_FLOAT64, rows, problem->columns, tile), x);
}

crux_status gp_points_deal(const struct gp_problem *problem, struct gp_points *points, const crux_gp_program *program,
                           int64_t rows, int64_t tile, const double *x) {
    return create(problem, points, program, gp_layout_dealt(problem->group, CRUX_FLOAT64, rows, problem->columns, tile),
                  x);
}

void gp_points_destroy(struct gp_points *points) {
    crux_array_destroy(&points->x);
    crux_array_destroy(&points->features);
}

static crux_tile features_for(struct gp_points points, crux_tile tile, int dimension) {
    return crux_tile_at(points.features, crux_tile_index(tile, dimension), 0);
}

void gp_submit_features(crux_sequence *sequence, const crux_gp_program *program, struct gp_points points) {
    crux_sequence_step(sequence);
    crux_sequence_priority(sequence, INT32_MAX / 2);
    CRUX_FOR_MY_TILES (points.x, x) crux_submit_gp_features(sequence, program, x, features_for(points, x, 0));
    crux_sequence_priority(sequence, 0);
}

void gp_submit_lower(crux_sequence *sequence, const crux_gp_program *program, struct gp_points points, bool white,
                     double noise, crux_array *variance, crux_array *k) {
    crux_sequence_step(sequence);
    CRUX_FOR_MY_TILES (k, tile) {
        const int64_t i = crux_tile_index(tile, 0), j = crux_tile_index(tile, 1);
        crux_sequence_priority(sequence, (int)(crux_array_tiles(k, 1) - j)); /* As the factorisation will want them. */
        if (i == j)
            crux_submit_gp_kernel_lower(
                sequence, program, features_for(points, tile, 0),
                (crux_gp_noise){white, noise, variance ? crux_tile_at(variance, i, 0) : crux_no_tile}, tile);
        else
            crux_submit_gp_kernel(sequence, program, features_for(points, tile, 0), features_for(points, tile, 1),
                                  tile);
    }
    crux_sequence_priority(sequence, 0);
}

void gp_submit_cross(crux_sequence *sequence, const crux_gp_program *program, struct gp_points a, struct gp_points b,
                     crux_array *k) {
    crux_sequence_step(sequence);
    CRUX_FOR_MY_TILES (k, tile)
        crux_submit_gp_kernel(sequence, program, features_for(a, tile, 0), features_for(b, tile, 1), tile);
}

crux_status gp_variances(const struct gp_problem *problem, crux_sequence *sequence, const crux_gp_program *program,
                         struct gp_points points, double **variances) {
    crux_layout layout = *crux_array_layout(points.features);
    layout.shape[1] = layout.tile[1] = 2;
    crux_array *both = NULL;
    *variances = crux_allocate(2 * layout.shape[0], sizeof **variances);
    crux_status status = crux_agree(problem->group, *variances ? CRUX_OK : CRUX_ERR_MEMORY);
    if (status == CRUX_OK) status = gp_array(problem, &both, layout, NULL);
    if (status == CRUX_OK) {
        CRUX_FOR_MY_TILES (both, tile) crux_submit_gp_variance(sequence, program, features_for(points, tile, 0), tile);
        status = crux_wait(sequence);
    }
    if (status == CRUX_OK) status = gp_gather(both, *variances);
    crux_array_destroy(&both);
    return status;
}

crux_status gp_mean_variance(const struct gp_problem *problem, crux_sequence *sequence, const crux_gp_program *program,
                             struct gp_points points, double *mean) {
    const int64_t rows = crux_array_layout(points.features)->shape[0];
    double *variances = NULL;
    const crux_status status = gp_variances(problem, sequence, program, points, &variances);
    *mean = 0;
    for (int64_t i = 0; status == CRUX_OK && i < rows; i++) *mean += variances[2 * i] / (double)rows;
    free(variances);
    return status;
}
