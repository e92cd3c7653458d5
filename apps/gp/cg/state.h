/* SPDX-License-Identifier: BSD-3-Clause */
/* The iterative solver's state, and what its files share. Every call is collective. */
#ifndef CRUX_APPS_GP_CG_STATE_H
#define CRUX_APPS_GP_CG_STATE_H

#include "apps/gp/cg/iterative.h"

#include <crux/cg_codelets.h>
#include <crux/collective.h>

/* Right-hand sides, then probes, and their solutions. */
struct cg_blocks {
    int64_t sides, probes;
    crux_array *b, *x;
    crux_cg *cg;
    crux_cg_column *column;
    bool *mask;
    crux_operator woodbury;
    bool current; /* The operator and the preconditioner are ready for them. */
};

/* P = L L^T + D. */
struct cg_preconditioner {
    int64_t rank;
    bool complete; /* What L leaves of K is far below the noise. */
    crux_array *l;
    crux_array *pivots;      /* Replicated, with a tile for each. */
    crux_woodbury *woodbury; /* NULL if it is not that of the system's covariance. */
};

struct gp_solver_state {
    struct gp_system system;
    const struct gp_operator *op;
    void *self;
    bool prepared; /* For the covariance with this fingerprint. */
    uint64_t fingerprint;
    /* The next three are laid out like D. */
    crux_array *sides;      /* [H y], or NULL before the first solve. */
    crux_array *y_variance; /* Or NULL. */
    crux_array *variances;  /* Of crux_submit_gp_variance(). */
    crux_array *white_only; /* (0, 1), which picks their second column. */
    struct cg_blocks blocks;
    struct cg_preconditioner p;
};

static inline crux_tile cg_rows_of(crux_array *array, crux_tile tile) {
    return crux_tile_at(array, crux_tile_index(tile, 0), 0);
}

/* This rank's term of a tile of features is its own copy. A task that writes terms runs where its first input is, so
 * with this one it runs on this rank alone. */
static inline crux_tile cg_own_features(const struct gp_system *system, int64_t i) {
    return crux_tile_term(crux_tile_at(system->rows.features, i, 0));
}

/* ---- state.c ---- */

/* Makes the system and the operator those of this covariance, unless they are. */
crux_status cg_prepare(struct gp_solver_state *state, struct gp_covariance a);
/* Submits the features of tile `i` of the training rows, on this rank alone. */
void cg_submit_features(const struct gp_system *system, int64_t i);
/* A matrix of the training rows that is laid out like D. */
crux_status cg_beside_diagonal(const struct gp_system *system, crux_array **array, int64_t columns,
                               const double *values);
/* A replicated matrix of the training rows, in the problem's precision and tiles. */
crux_status cg_replicated(const struct gp_system *system, crux_array **array, int64_t columns, const double *values);
int64_t cg_most_rank(const struct gp_problem *problem, int64_t auto_rank);

/* ---- blocks.c ---- */

/* Makes the blocks of this shape, and the preconditioner, ready for a solve. */
crux_status cg_use_blocks(struct gp_solver_state *state, int64_t sides, int64_t probes);
void cg_drop_blocks(struct cg_blocks *blocks);
/* Copies the first columns of a block into a matrix that is laid out like D. */
void cg_gather(crux_sequence *sequence, crux_array *block, crux_array *to);
/* The reverse. */
void cg_scatter(crux_sequence *sequence, crux_array *from, crux_array *block);
/* Waits, and gives every rank the first columns of a block. */
crux_status cg_read_block(const struct gp_system *system, crux_array *block, int64_t columns, double *values);
/* Solves for the blocks' x. The iterations, and the tolerance unless `options` has one, are the problem's. */
crux_status cg_solve_blocks(struct gp_solver_state *state, crux_cg_options options);
/* Takes how they ended into `worst`. */
void cg_report_blocks(const struct gp_solver_state *state, struct gp_iteration *worst);

/* ---- pivots.c ---- */

/* For the system's covariance, with its rows dealt out like those of the blocks. */
crux_status cg_make_preconditioner(struct gp_solver_state *state);
void cg_drop_preconditioner(struct cg_preconditioner *p);

/* ---- solve.c ---- */

/* Float64 sums for the gradient's slots, with several lanes a rank so that tasks need not queue for one. */
crux_status cg_create_slot_sums(const struct gp_system *system, crux_array **sums);
/* Waits, and adds their totals to `slots`. */
crux_status cg_add_slot_sums(const struct gp_system *system, crux_array *sums, double *slots);

/* ---- predict.c ---- */

/* The operator's `mean`, for weights on the host. */
crux_status cg_means(const struct gp_solver_state *state, int64_t columns, const double *alpha, int64_t rows,
                     const double *x, double *mean);
/* A column for test rows, in tiles of at most about `largest` that are dealt to the ranks. */
crux_layout cg_test_layout(const struct gp_system *system, crux_type type, int64_t rows, int64_t largest);
/* Waits, and gives every rank the whole of a matrix whose rows are dealt or replicated. */
crux_status cg_read_column(const struct gp_system *system, crux_array *column, double *values);

/* ---- Variances: pivot_variance.c, survey.c, solved_variance.c and variance.c ---- */

enum { CG_CHECKS = 16 }; /* The rows that are solved at a time to check an estimate. */

/* Test rows, each with its k** in `prior`. */
struct cg_tests {
    int64_t rows;
    const double *x, *prior;
};

/* A variance for each test row, and a doubt that ranks the rows by how wrong it may be. */
struct cg_estimate {
    double *variance, *doubt;
};

/* The pivots', and the nearest rows'. Where the preconditioner is complete, all but the first array are NULL. */
struct cg_estimates {
    struct cg_estimate pivots, local;
};

/* The formula of `vfe` on the preconditioner's pivots. */
crux_status cg_pivot_variances(struct gp_solver_state *state, struct cg_tests tests, double *variance);
/* cg_means() as the pivots see it: K_*u K_uu^-1 K_uf alpha. There must be some. */
crux_status cg_pivot_means(const struct gp_solver_state *state, int64_t columns, const double *alpha,
                           struct cg_tests tests, double *mean);
/* Fills in the neighbours' estimate, and the doubts; without pivots it leaves theirs alone. The blocks must be ready
 * for CG_CHECKS rows, and are overwritten. */
crux_status cg_survey(struct gp_solver_state *state, struct cg_tests tests, struct cg_estimates estimates);
/* Makes the preconditioner, and blocks for the first of so many rows that are to be solved. */
crux_status cg_expect_rows(struct gp_solver_state *state, int64_t rows);
/* By conjugate gradients. `variance` comes with a guess. Raises `out->cg`, and `out->solve_error` where a doubt is
 * left. */
crux_status cg_solved_variances(struct gp_solver_state *state, struct cg_tests tests, double *variance,
                                struct gp_prediction *out);
/* By the best way that is good enough. */
crux_status cg_variances(struct gp_solver_state *state, struct cg_tests tests, struct gp_prediction *out);

/* ---- mean_check.c ---- */

/* Sets `out->mean_error`, once `out` has the means and the variances. */
crux_status cg_check_means(struct gp_solver_state *state, const double *alpha, struct cg_tests tests,
                           struct gp_prediction *out);

#endif
