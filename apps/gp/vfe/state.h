/* SPDX-License-Identifier: BSD-3-Clause */
/* The sparse solver's state, and what its files share. doc/gp-equations.md has the symbols; V is transposed here, with
 * a row for each row of the data.
 *
 * Tiles of rows are dealt to the ranks, or each cuts the share that it was given. A rank streams its own through a few
 * lanes, each with its buffers and its sums. Only those sums cross ranks. What is M x M is a single tile in float64,
 * which every rank works on alike. */
#ifndef CRUX_APPS_GP_VFE_STATE_H
#define CRUX_APPS_GP_VFE_STATE_H

#include "apps/gp/algebra.h"

#include <crux/collective.h>
#include <crux/gp_sparse_codelets.h>

/* How a number of rows goes through the lanes. */
struct vfe_stream {
    int64_t rows, tile, lanes;
    int ranks; /* That they are dealt to: 1 if they are this rank's own. */
};

/* Each group of arrays is made at its first use. A name that ends in `real` is a copy in the problem's precision. */

/* What predictions need. */
struct vfe_factors {
    struct gp_points inducing;
    crux_array *inverse_l, *inverse_lb, *inverse_l_real, *inverse_lb_real, *weights_real;
};

/* What the bound needs besides. */
struct vfe_bound {
    crux_array *x, *sides, *y_variance;             /* Dealt to the ranks. The last may be NULL. */
    crux_array *features, *variances, *v, *weighed; /* Buffers. */
    crux_array *gram_real, *gram_wide;              /* In float32, a tile's term of `gram`, for each lane. */
    crux_array *gram, *cross, *squares, *totals;    /* Sums: V^T D^-1 V, V^T D^-1 S, S^T D^-1 S, with S the sides. */
    crux_array *wide_features, *identity, *lb, *log_det, *mix, *c, *weights;
};

/* And the gradient. */
struct vfe_gradient {
    crux_array *u, *alpha, *slopes; /* Buffers. */
    crux_array *sums;
    crux_array *t_real, *mix_real, *c_real, *y, *z, *zeros, *inducing_sums, *jitter_slopes, *trace;
};

struct gp_solver_state {
    struct gp_problem problem;
    struct gp_workers workers;
    struct vfe_stream stream;
    int64_t most_tile, most_lanes;
    crux_sequence *sequence;
    struct vfe_factors factors;
    struct vfe_bound bound;
    struct vfe_gradient gradient;
    int arrays;
    crux_array **made[(sizeof(struct vfe_factors) + sizeof(struct vfe_bound) + sizeof(struct vfe_gradient)) /
                      sizeof(crux_array *)];

    bool factored; /* `factors` are those of the covariance with this fingerprint. */
    uint64_t fingerprint;
};

/* The only tile of an array, or the first. */
static inline crux_tile vfe_whole(crux_array *array) { return crux_tile_at(array, 0, 0); }

/* What K_uu gets on its diagonal, as a share of the mean there. */
static inline double vfe_jitter(crux_type precision) { return precision == CRUX_FLOAT64 ? 1e-8 : 1e-5; }

/* ---- state.c ---- */

/* Collective. CRUX_ERR_TOO_LARGE if a solve would not fit. */
crux_status vfe_require_memory(const struct gp_problem *problem);
struct vfe_stream vfe_plan_stream(const struct gp_solver_state *state, int64_t rows);

/* A tile of rows on its way through a lane. */
struct vfe_turn {
    int64_t tile, lane;
    int64_t buffer; /* The lane's, but for a ragged tile, which has its own. */
};
struct vfe_turn vfe_turn_of(struct vfe_stream stream, crux_tile tile);

/* The rows, dealt to the ranks. A rank's own are a partial array of which no tile is ever sent or summed, so that its
 * length may differ from rank to rank. */
crux_layout vfe_dealt(const struct gp_solver_state *state, struct vfe_stream stream, crux_type type, int64_t columns);
/* A buffer of `columns` for each lane. */
crux_layout vfe_buffers(const struct gp_solver_state *state, struct vfe_stream stream, int64_t columns);

/* Collective, as is all that follows. Each makes its group of arrays, unless they are there; the bound's include the
 * factors. */
crux_status vfe_prepare_factors(struct gp_solver_state *state, const crux_gp_program *program);
crux_status vfe_prepare_bound(struct gp_solver_state *state, const crux_gp_program *program);
crux_status vfe_prepare_gradient(struct gp_solver_state *state, const crux_gp_program *program);

/* ---- choose.c ---- */

crux_status vfe_choose_inducing(const struct gp_problem *problem, int64_t *count, double **x);

/* ---- bound.c ---- */

/* Submits a tile's features, variances and V to its buffers, and returns its rows. Not collective. */
crux_gp_sparse_rows vfe_submit_rows(struct gp_solver_state *state, struct gp_covariance a, struct vfe_turn turn);
/* Leaves the sum over the lanes and the ranks in the first tile. */
void vfe_submit_total(crux_sequence *sequence, crux_array *sums);
crux_status vfe_solve(struct gp_solver_state *state, struct gp_covariance a, bool jitter, struct gp_solution *out);

/* ---- gradient.c ---- */

/* After the bound. It waits. */
crux_status vfe_find_gradient(struct gp_solver_state *state, struct gp_covariance a, double *gradient);

/* ---- predict.c ---- */

crux_status vfe_restore(struct gp_solver_state *state, struct gp_covariance a, const double *factors);
crux_status vfe_predict(struct gp_solver_state *state, struct gp_covariance a, const double *weights, int64_t rows,
                        const double *x, struct gp_prediction *out);
crux_status vfe_sample(struct gp_solver_state *state, struct gp_covariance a, int64_t rows, const double *x,
                       struct gp_draws *out);

#endif
