/* SPDX-License-Identifier: BSD-3-Clause */
/* The choice of the solver and the precision. */
#include "apps/gp/model.h"

#include "base/size.h"

#include <inttypes.h>
#include <stdio.h>

/* By the words of the option, in the order in which `auto` tries them. NULL is a solver that this version lacks. */
static const struct gp_solver *const solvers[GP_SOLVER_END] = {
    [GP_SOLVER_EXACT] = &gp_exact_solver,
    [GP_SOLVER_CG] = NULL,
    [GP_SOLVER_SKI] = NULL,
    [GP_SOLVER_VFE] = NULL,
};

/* Above this, `auto` would prefer an approximation. */
enum { MOST_EXACT_ROWS = 30000 };

crux_status gp_check_solver(int word) {
    if (word == GP_AUTO || solvers[word]) return CRUX_OK;
    return CRUX_FAIL(CRUX_ERR_UNAVAILABLE, "solver: '%s' is not in this version of Crux; use 'exact' or 'auto'",
                     gp_option_word(GP_OPTION_SOLVER, word));
}

void gp_drop_plan(crux_gp_model *gp) {
    if (gp->plan.state) gp->plan.solver->destroy(&gp->plan.state);
}

static crux_type choose_precision(const crux_gp_model *gp) {
    const int word = gp->setting[GP_OPTION_PRECISION].word;
    if (word != GP_AUTO) return word == GP_PRECISION_FLOAT32 ? CRUX_FLOAT32 : CRUX_FLOAT64;
    double lacking = !crux_context_has_float64(crux_group_context(gp->group));
    crux_group_max(gp->group, &lacking, 1);
    return lacking > 0 ? CRUX_FLOAT32 : CRUX_FLOAT64;
}

static struct gp_cg_settings cg_settings(const crux_gp_model *gp) {
    const struct gp_setting *rank = &gp->setting[GP_OPTION_CG_RANK], *tolerance = &gp->setting[GP_OPTION_CG_TOLERANCE];
    const double usual = choose_precision(gp) == CRUX_FLOAT32 ? 1e-3 : 1e-5;
    return (struct gp_cg_settings){.tolerance = tolerance->word == GP_AUTO ? usual : tolerance->value.number,
                                   .iterations = (int64_t)gp->setting[GP_OPTION_CG_ITERATIONS].value.number,
                                   .probes = (int64_t)gp->setting[GP_OPTION_CG_PROBES].value.number,
                                   .rank = rank->word == GP_AUTO ? GP_AUTO_RANK : (int64_t)rank->value.number};
}

static void explain(crux_gp_model *gp) {
    struct gp_plan *plan = &gp->plan;
    const bool named = gp->setting[GP_OPTION_SOLVER].word != GP_AUTO;
    snprintf(plan->reason, sizeof plan->reason, "%s%" PRId64 " rows fit in memory (%s%s)%s",
             named ? "it was asked for, and " : "", gp->data.rows, CRUX_BYTES(plan->solver->memory(&plan->problem)),
             crux_group_size(gp->group) > 1 ? " a rank" : "",
             !named && gp->data.rows > MOST_EXACT_ROWS ? ", and this version has no faster solver" : "");
    gp->report.solver = plan->solver->name;
    gp->report.reason = plan->reason;
    gp->report.precision = gp_option_word(
        GP_OPTION_PRECISION, plan->problem.precision == CRUX_FLOAT32 ? GP_PRECISION_FLOAT32 : GP_PRECISION_FLOAT64);
}

crux_status gp_open_solver(crux_gp_model *gp) {
    if (!gp->data.rows) return CRUX_FAIL(CRUX_ERR_INPUT, "the model has no data: call crux_gp_set_data() first");
    if (!gp->group)
        return CRUX_FAIL(CRUX_ERR_INPUT, "the model has no ranks to run on: call crux_gp_set_group() first");
    struct gp_plan *plan = &gp->plan;
    if (plan->state) return CRUX_OK;

    const struct gp_target *target = &gp->prior.target;
    const int word = gp->setting[GP_OPTION_SOLVER].word;
    plan->solver = word == GP_AUTO || word == GP_SOLVER_EXACT ? gp->exact : solvers[word];
    plan->problem = (struct gp_problem){.group = gp->group,
                                        .precision = choose_precision(gp),
                                        .tile = (int64_t)gp->setting[GP_OPTION_TILE].value.number,
                                        .rows = gp->data.rows,
                                        .columns = gp->data.columns,
                                        .bases = target->basis.size,
                                        .x = gp->data.x,
                                        .y = target->y,
                                        .h = target->basis.h,
                                        .y_variance = target->y_variance,
                                        .centre = gp->data.centre,
                                        .spread = gp->data.spread,
                                        .seed = gp->seed,
                                        .cg = cg_settings(gp)};
    CRUX_TRY(plan->solver->create(&plan->state, &plan->problem));
    explain(gp);
    return CRUX_OK;
}

crux_status crux_gp_plan(crux_gp_model *gp) {
    CRUX_TRY(gp_open_solver(gp));
    return gp->plan.solver->admit ? gp->plan.solver->admit(gp->plan.state) : CRUX_OK;
}
