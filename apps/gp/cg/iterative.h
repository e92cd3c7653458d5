/* SPDX-License-Identifier: BSD-3-Clause */
/* The solver that `cg` and `ski` share: the likelihood, its gradient and the predictions from products with A alone.
 * The two differ in their operator, which is how they multiply by K. */
#ifndef CRUX_APPS_GP_CG_ITERATIVE_H
#define CRUX_APPS_GP_CG_ITERATIVE_H

#include "apps/gp/algebra.h"

#include <crux/cg.h>

/* What an operator may read of the solver. It stays where it is until the operator is destroyed. */
struct gp_system {
    struct gp_problem problem; /* With the tile chosen. */
    struct gp_workers workers;
    crux_sequence *sequence;
    /* These are those of the covariance that `prepare` was last given, and are set before it is called. */
    struct gp_covariance a;
    struct gp_points rows; /* The solver makes only the features of a rank's rows of D. */
    crux_array *diagonal;  /* D, in blocks of `tile`, on the ranks that have those rows of a block. */
    double least_diagonal, mean_diagonal;
};

/* Every call is collective. Those with a status may wait for the system's sequence; the others only submit to it.
 * `self` is the operator's own state. The members that may be NULL say so. */
struct gp_operator {
    const char *what;  /* For messages, as "the cg solver on". */
    int64_t auto_rank; /* The most that `cg.rank: auto` gives the preconditioner. */
    bool deals_rows;   /* Those of its blocks, as gp_layout_dealt() does. Otherwise every rank has all rows. */
    /* The rows in a tile, where the user has not chosen. */
    int64_t (*tile)(const struct gp_problem *problem, struct gp_workers workers);
    /* The most bytes that a rank needs, gp_iterative_memory() included. */
    double (*memory)(const struct gp_problem *problem);

    /* `destroy` is called after a failure too, unless `*self` is NULL. */
    crux_status (*create)(void **self, const struct gp_system *system);
    void (*destroy)(void *self);
    /* Takes up `system->a`. It comes before all that follows, and again whenever the numbers change. May be NULL. */
    crux_status (*prepare)(void *self);

    /* The layout of a block of `sides` right-hand sides and then `probes` probes, either of which may be 0, and room
     * for all that the operator needs to work on such blocks. It is called before the first use of blocks after
     * each `prepare`, and whenever the solver turns to blocks of another shape; the layout's lists must last until the
     * next call. Rows are cut at `tile`, the ranks share out rows or columns in the same way each time, and the same
     * arguments give the same layout. With `precondition`, no tile holds both sides and probes. */
    crux_status (*blocks)(void *self, int64_t sides, int64_t probes, crux_layout *layout);
    /* y = (K + D) x, as crux_operator's `apply`. */
    void (*multiply)(void *self, crux_sequence *sequence, crux_array *x, crux_array *y, const bool *active);
    /* Likewise an approximate inverse, which takes the place of the pivoted Cholesky factor for all but the probes
     * while `preconditions` is true. Both may be NULL. */
    bool (*preconditions)(const void *self);
    void (*precondition)(void *self, crux_sequence *sequence, crux_array *x, crux_array *y, const bool *active);

    /* Sets `slots` to the sum over the columns c of two blocks of u_c^T dK v_c, with `white` as 0, on every rank. */
    crux_status (*gradient)(void *self, crux_array *u, crux_array *v, double *slots);
    /* Adds the operator's own numbers to a solution. May be NULL. */
    crux_status (*describe)(void *self, struct gp_solution *out);

    /* k*^T alpha for any number of test rows, on every rank. `alpha` is replicated, in blocks of `tile`, and has a few
     * columns; `mean` has as many. */
    crux_status (*mean)(void *self, crux_array *alpha, int64_t rows, const double *x, double *mean);
    /* Fills a block of `rows` sides with the k* of as many test rows. `prior` comes with their k** from the kernel
     * itself, and the operator changes those that it sees otherwise, on every rank. */
    crux_status (*cross)(void *self, int64_t rows, const double *x, crux_array *block, double *prior);
    /* How much of the function's variance the operator's kernel cannot represent, and its solves thus leave out of
     * every prediction. May be NULL. */
    crux_status (*unresolved)(void *self, double *variance);
};

/* ---- The members of a gp_solver ---- */

/* What a rank needs if it holds as much of blocks as `columns` whole columns, and that `share` of the rows. */
double gp_iterative_memory(const struct gp_problem *problem, int64_t auto_rank, double columns, double share);
crux_status gp_iterative_create(struct gp_solver_state **created, const struct gp_problem *given,
                                const struct gp_operator *op);
crux_status gp_iterative_admit(const struct gp_solver_state *state);
void gp_iterative_destroy(struct gp_solver_state **address);
crux_status gp_iterative_solve(struct gp_solver_state *state, struct gp_covariance a, bool jitter,
                               struct gp_solution *out);
crux_status gp_iterative_predict(struct gp_solver_state *state, struct gp_covariance a, const double *alpha,
                                 int64_t rows, const double *x, struct gp_prediction *out);

/* ---- For operators: `mean` and `cross` from the kernel itself ---- */

crux_status gp_kernel_mean(const struct gp_system *system, crux_array *alpha, int64_t rows, const double *x,
                           double *mean);
crux_status gp_kernel_cross(const struct gp_system *system, int64_t rows, const double *x, crux_array *block);

/* ---- neighbours.c ---- */

/* One or more values at each training row, and what the neighbours predict from them at each test row. */
struct gp_local_means {
    int64_t count;
    const double *sides;
    double *values;
};

/* Collective, and waits. The latent variance of each test row given only the training rows nearest to it, which is an
 * upper bound, on every rank. */
crux_status gp_neighbour_variances(const struct gp_system *system, int64_t rows, const double *x,
                                   struct gp_local_means means, double *variance);

#endif
