/* SPDX-License-Identifier: BSD-3-Clause */
/* The exact solver's state, and what its files share. */
#ifndef CRUX_APPS_GP_EXACT_STATE_H
#define CRUX_APPS_GP_EXACT_STATE_H

#include "apps/gp/solver.h"

#include <crux/gp_codelets.h>
#include <crux/linalg.h>
#include <crux/vector.h>

/* A set of rows, which every rank holds, in blocks of `tile`. */
struct exact_points {
    crux_array *x, *features;
};

struct gp_solver_state {
    struct gp_problem problem; /* With the tile chosen. */
    int workers;               /* Of all ranks. */
    int64_t largest_tile;
    crux_sequence *sequence;

    struct exact_points rows;
    crux_array *y_variance, *alpha;        /* Replicated columns. The first may be NULL. */
    crux_array *matrix;                    /* A, then its factor, then perhaps its inverse. */
    crux_array *sides, *solved;            /* [H y]; and L^-1 times that, then A^-1 times that. */
    crux_array *mix, *spread_alpha;        /* (-beta, 1), replicated; and `solved` times it. */
    crux_array *gram, *log_det, *gradient; /* Partial sums. */

    bool factored; /* `matrix` holds the factor of the covariance with this fingerprint. */
    uint64_t fingerprint;
};

/* ---- plan.c ---- */

double exact_memory(const struct gp_problem *problem);
/* Collective. The side of the largest tiles that every accelerator has room to work on. */
int64_t exact_largest_tile(crux_group *group, crux_type precision);
int64_t exact_choose_tile(int64_t rows, int workers, bool accelerated, int64_t largest);
/* How many test rows to take at a time, and how many of them in a tile. */
int64_t exact_chunk_rows(const struct gp_solver_state *state);
int64_t exact_test_tile(const struct gp_solver_state *state, int64_t rows);
/* Collective. CRUX_ERR_TOO_LARGE if some rank has less than `bytes`. */
crux_status exact_require_memory(crux_group *group, double bytes, const char *what, int64_t rows);

/* ---- state.c ---- */

/* Collective, as is all that follows. A NULL `values` leaves zeros. */
crux_status exact_array(const struct gp_solver_state *state, crux_array **array, crux_layout layout,
                        const double *values);
/* Allocates the training rows and alpha, and with `system` all that a solve needs, if they are not there yet. */
crux_status exact_prepare(struct gp_solver_state *state, const crux_gp_program *program, bool system);
/* The layout of a matrix between the training rows and `rows` others. */
crux_layout exact_cross_layout(const struct gp_solver_state *state, int64_t rows, int64_t tile);

/* ---- points.c ---- */

crux_status exact_points_create(const struct gp_solver_state *state, struct exact_points *points,
                                const crux_gp_program *program, int64_t rows, int64_t tile, const double *x);
void exact_points_destroy(struct exact_points *points);
void exact_submit_features(crux_sequence *sequence, const crux_gp_program *program, struct exact_points points);
/* The lower triangle of the points with themselves, plus the noise; `variance` may be NULL. */
void exact_submit_lower(crux_sequence *sequence, const crux_gp_program *program, struct exact_points points, bool white,
                        double noise, crux_array *variance, crux_array *k);
void exact_submit_cross(crux_sequence *sequence, const crux_gp_program *program, struct exact_points a,
                        struct exact_points b, crux_array *k);
/* Waits. Two numbers a row: k(x, x), and what `white` adds. The caller frees them. */
crux_status exact_variances(const struct gp_solver_state *state, const crux_gp_program *program,
                            struct exact_points points, double **variances);

/* ---- solve.c ---- */

/* The jitters to try, as shares of the mean diagonal: `first`, ten times that, and so on, `count` in all. */
struct exact_jitters {
    double first;
    int count;
};
struct exact_jitters exact_jitters(crux_type precision);
crux_status exact_solve(struct gp_solver_state *state, struct gp_covariance a, bool jitter, struct gp_solution *out);
/* Makes `matrix` the factor of this covariance, unless it is. */
crux_status exact_ensure_factor(struct gp_solver_state *state, struct gp_covariance a);
crux_status exact_inverse_diagonal(struct gp_solver_state *state, struct gp_covariance a, double *diagonal);

/* ---- predict.c, sample.c ---- */

crux_status exact_predict(struct gp_solver_state *state, struct gp_covariance a, const double *alpha, int64_t rows,
                          const double *x, struct gp_prediction *out);
crux_status exact_sample(struct gp_solver_state *state, struct gp_covariance a, int64_t rows, const double *x,
                         struct gp_draws *out);

#endif
