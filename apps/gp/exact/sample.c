/* SPDX-License-Identifier: BSD-3-Clause */
/* The joint posterior, whose covariance is k** - E^T E with E = L^-1 k*. */
#include "apps/gp/exact/state.h"
#include "apps/gp/joint.h"

static crux_status condition(struct gp_solver_state *state, struct gp_joint *joint) {
    CRUX_TRY(gp_array(&state->problem, &joint->explained, exact_cross_layout(state, joint->rows, joint->tile), NULL));
    gp_submit_features(state->sequence, joint->program, state->rows);
    gp_submit_cross(state->sequence, joint->program, state->rows, joint->points, joint->explained);
    crux_triangular_solve(state->sequence, CRUX_PLAIN, state->matrix, joint->explained);
    return CRUX_OK;
}

crux_status exact_sample(struct gp_solver_state *state, struct gp_covariance a, int64_t rows, const double *x,
                         struct gp_draws *out) {
    if (!out->prior) CRUX_TRY(exact_ensure_factor(state, a));
    const struct gp_joint joint = {
        .problem = &state->problem, .sequence = state->sequence, .program = a.program, .rows = rows};
    return gp_draw_jointly(joint, x, condition, state, state->problem.rows, out);
}
