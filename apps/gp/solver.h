/* SPDX-License-Identifier: BSD-3-Clause */
/* What the model asks of a solver: the linear algebra of A = K + D for one table of rows.
 *
 * A solver knows nothing of names, units or files. The model hands it y with the least-squares mean taken out and
 * scaled to unit variance, and a program scaled to match. Every call is collective, with the same arguments and the
 * same results on all ranks, and every array is row-major. */
#ifndef CRUX_APPS_GP_SOLVER_H
#define CRUX_APPS_GP_SOLVER_H

#include <crux/context.h>
#include <crux/gp_program.h>

/* The arrays must outlive the solver's state. */
struct gp_problem {
    crux_group *group;
    crux_type precision;
    int64_t tile; /* Rows in a tile, or 0 to choose. */
    int64_t rows, columns, bases;
    const double *x;          /* rows x columns */
    const double *y;          /* rows */
    const double *h;          /* rows x bases: the mean's basis, of full column rank; NULL when bases is 0 */
    const double *y_variance; /* rows, or NULL */
};

/* A = the program's kernel + diag(noise + y_variance). Between calls on one state only the program's numbers change. */
struct gp_covariance {
    const crux_gp_program *program;
    double noise;
};

/* The caller provides the arrays; those that are NULL are not computed. */
struct gp_solution {
    double log_likelihood;
    double jitter;    /* What had to be added to the diagonal. */
    double *beta;     /* bases */
    double *alpha;    /* rows: A^-1 (y - H beta) */
    double *gradient; /* crux_gp_slots(): of the log-likelihood, laid out as <crux/gp_program.h> says */
};

/* Likewise. */
struct gp_prediction {
    double *mean;     /* k*^T alpha */
    double *variance; /* Of the latent function, not below 0. Asking for it needs the factor. */
    double *white;    /* What `white` adds to each row's variance. */
};

/* Joint draws of the latent function about 0: the caller adds the mean. */
struct gp_draws {
    uint64_t seed;
    int64_t count;
    bool prior;     /* From k** alone. */
    double *values; /* count x rows */
    double jitter;  /* The variance of the white noise that they had to be given. */
};

struct gp_solver_state;

/* `predict`, `inverse_diagonal` and `sample` reuse the factor if the state holds that of this covariance, and
 * rebuild it if not. A matrix that no jitter mends is CRUX_ERR_NOT_SPD. */
struct gp_solver {
    const char *name;
    /* The most bytes that a rank needs for a problem of these sizes; its arrays are not read. */
    double (*memory)(const struct gp_problem *problem);
    /* Allocates the matrix only at its first use, since means and prior draws do not need it. */
    crux_status (*create)(struct gp_solver_state **state, const struct gp_problem *problem);
    /* CRUX_ERR_TOO_LARGE, with the estimate, if a solve would not fit. NULL where memory is no concern. */
    crux_status (*admit)(const struct gp_solver_state *state);
    void (*destroy)(struct gp_solver_state **state);
    /* With `jitter` false, the first failure to factor is final: that is for the optimiser's trial points. */
    crux_status (*solve)(struct gp_solver_state *state, struct gp_covariance a, bool jitter, struct gp_solution *out);
    crux_status (*predict)(struct gp_solver_state *state, struct gp_covariance a, const double *alpha, int64_t rows,
                           const double *x, struct gp_prediction *out);
    /* The diagonal of A^-1, for leave-one-out. */
    crux_status (*inverse_diagonal)(struct gp_solver_state *state, struct gp_covariance a, double *diagonal);
    crux_status (*sample)(struct gp_solver_state *state, struct gp_covariance a, int64_t rows, const double *x,
                          struct gp_draws *out);
};

extern const struct gp_solver gp_exact_solver;

#endif
