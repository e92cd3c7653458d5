/* SPDX-License-Identifier: BSD-3-Clause */
/* The solve on all rows, and the passage between the units of the data and the solver's, in which y has variance 1. */
#include "apps/gp/model.h"

#include "base/clock.h"
#include "base/size.h"

#include <math.h>
#include <stdlib.h>

struct gp_covariance gp_covariance(crux_gp_model *gp) {
    const double v = gp->prior.target.v;
    return (struct gp_covariance){gp_compile(gp->prior.kernel, gp->data.centre, 1 / v),
                                  gp->prior.noise.value.number / v};
}

void gp_parameter_gradient(const crux_gp_model *gp, const double *slots, double *gradient) {
    const crux_gp_kernel *kernel = gp->prior.kernel;
    crux_gp_kernel_gradient(kernel, slots, gradient);
    gradient[kernel->parameters] =
        gp->prior.noise.value.number / gp->prior.target.v * slots[crux_gp_slot_diagonal(&kernel->program)];
}

void gp_drop_fit(crux_gp_model *gp) {
    free(gp->fit.alpha);
    gp->fit = (struct gp_fit){0};
    gp->report.log_likelihood = NAN;
    gp->report.jitter = 0;
    gp_collect_warnings(gp);
}

crux_status gp_allocate_fit(crux_gp_model *gp) {
    gp_drop_fit(gp);
    const int64_t terms = 1 + gp->data.columns;
    struct gp_fit *fit = &gp->fit;
    fit->alpha = crux_allocate(gp->data.rows + 2 * terms + crux_gp_parameter_count(gp), sizeof(double));
    if (!fit->alpha) return CRUX_ERR_MEMORY;
    fit->mean = fit->alpha + gp->data.rows;
    fit->coefficients = fit->mean + terms;
    return CRUX_OK;
}

void gp_find_intercept(crux_gp_model *gp) {
    const struct gp_fit *fit = &gp->fit;
    fit->coefficients[0] = fit->mean[0];
    for (int k = 0; k < gp->data.columns; k++) {
        fit->coefficients[1 + k] = fit->mean[1 + k];
        fit->coefficients[0] -= fit->mean[1 + k] * gp->data.centre[k];
    }
}

crux_status gp_require_fit(const crux_gp_model *gp) {
    return gp->fit.alpha ? CRUX_OK : CRUX_FAIL(CRUX_ERR_INPUT, "the model is not fitted: call crux_gp_fit() first");
}

crux_status gp_explain_failure(const crux_gp_model *gp, crux_status status) {
    if (status != CRUX_ERR_NOT_SPD) return status;
    return CRUX_FAIL(status, "the covariance cannot be factored, even with jitter. The likely cause is %s",
                     gp->plan.problem.precision == CRUX_FLOAT32
                         ? "float32, or equal rows with no noise: use 'precision: float64', or more noise"
                         : "equal rows with no noise, or an extreme value in the kernel: allow more noise");
}

/* `work` has room for the mean's coefficients and the gradient's slots. */
static crux_status solve(crux_gp_model *gp, bool gradient, double *work) {
    const struct gp_target *target = &gp->prior.target;
    struct gp_fit *fit = &gp->fit;
    struct gp_solution solution = {
        .beta = work, .alpha = fit->alpha, .gradient = gradient ? work + target->basis.size : NULL};
    CRUX_TRY(gp->plan.solver->solve(gp->plan.state, gp_covariance(gp), true, &solution));

    for (int64_t i = 0; i < gp->data.rows; i++) fit->alpha[i] /= target->unit;
    gp_mean_function(target, &gp->data, solution.beta, fit->mean);
    gp_find_intercept(gp);
    if (gradient) {
        fit->gradient = fit->coefficients + 1 + gp->data.columns;
        gp_parameter_gradient(gp, solution.gradient, fit->gradient);
    }
    gp->report.log_likelihood = solution.log_likelihood - (double)gp->data.rows * log(target->unit);
    gp->report.jitter = solution.jitter * target->v;
    gp_collect_warnings(gp);
    return CRUX_OK;
}

crux_status crux_gp_fit(crux_gp_model *gp, bool gradient) {
    const double began = crux_clock();
    CRUX_TRY(crux_gp_plan(gp));
    double *work = crux_allocate(gp->prior.target.basis.size + crux_gp_slots(&gp->prior.kernel->program), sizeof *work);
    crux_status status = crux_agree(gp->group, work ? gp_allocate_fit(gp) : CRUX_ERR_MEMORY);
    if (status == CRUX_OK && work) status = solve(gp, gradient, work);
    if (status != CRUX_OK) gp_drop_fit(gp);
    free(work);
    gp->report.timing.solve += crux_clock() - began;
    return gp_explain_failure(gp, status);
}

double crux_gp_log_likelihood(const crux_gp_model *gp) { return gp->report.log_likelihood; }

const double *crux_gp_gradient(const crux_gp_model *gp) { return gp->fit.gradient; }

const double *crux_gp_mean_coefficients(const crux_gp_model *gp, int *count) {
    const int word = gp->setting[GP_OPTION_MEAN].word;
    *count = !gp->fit.alpha || word == GP_MEAN_ZERO ? 0 : word == GP_MEAN_LINEAR ? 1 + gp->data.columns : 1;
    return gp->fit.coefficients;
}
