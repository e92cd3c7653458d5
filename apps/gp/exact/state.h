/* SPDX-License-Identifier: BSD-3-Clause */
/* The exact solver's state, and what its files share. */
#ifndef CRUX_APPS_GP_EXACT_STATE_H
#define CRUX_APPS_GP_EXACT_STATE_H

#include "apps/gp/algebra.h"

struct gp_solver_state {
    struct gp_problem problem; /* With the tile chosen. */
    int workers;               /* Of all ranks. */
    int64_t largest_tile;
    crux_sequence *sequence;

    struct gp_points rows;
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
/* The layout of the covariance between the training rows and a chunk of test rows, which variances are to `solve`. */
crux_layout exact_chunk_layout(const struct gp_solver_state *state, bool solves, int64_t rows, int64_t tile);
/* How many test rows to take at a time, and how many of them in a tile. */
int64_t exact_chunk_rows(const struct gp_solver_state *state, bool solves);
int64_t exact_test_tile(const struct gp_solver_state *state, int64_t rows);

/* ---- state.c ---- */

/* Collective, as is all that follows. Allocates the training rows and alpha, and with `system` all that a solve needs,
 * if they are not there yet. */
crux_status exact_prepare(struct gp_solver_state *state, const crux_gp_program *program, bool system);
/* The layout of a matrix between the training rows and `rows` others. */
crux_layout exact_cross_layout(const struct gp_solver_state *state, int64_t rows, int64_t tile);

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
