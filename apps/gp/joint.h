/* SPDX-License-Identifier: BSD-3-Clause */
/* Joint draws at a set of rows, from the covariance k** - E^T E + R^T R, of which a solver provides E and R. */
#ifndef CRUX_APPS_GP_JOINT_H
#define CRUX_APPS_GP_JOINT_H

#include "apps/gp/algebra.h"

struct gp_joint {
    const struct gp_problem *problem;
    crux_sequence *sequence;
    const crux_gp_program *program;
    int64_t rows, tile;
    struct gp_points points; /* Their features have been submitted. */
    crux_array *explained,
        *restored; /* E and R, or NULL: a column for each row, in balanced tiles of `tile` columns. */
    crux_array *covariance, *draws;
};

/* Makes `explained` and `restored`, and submits the tasks that fill them. */
typedef crux_status gp_condition(struct gp_solver_state *state, struct gp_joint *joint);

/* Collective. `joint` has its members up to `rows`, and the rest zero. E and R have `depth` rows together. `condition`
 * is not called for draws from the prior. */
crux_status gp_draw_jointly(struct gp_joint joint, const double *x, gp_condition *condition,
                            struct gp_solver_state *state, int64_t depth, struct gp_draws *out);
/* Collective. The same for the prior, with no solver. */
crux_status gp_draw_prior(const struct gp_problem *problem, const crux_gp_program *program, int64_t rows,
                          const double *x, struct gp_draws *out);

#endif
