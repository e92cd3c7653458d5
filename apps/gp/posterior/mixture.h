/* SPDX-License-Identifier: BSD-3-Clause */
/* What <crux/gp.h>'s functions of the same names do for a model that has draws of its parameters. */
#ifndef CRUX_APPS_GP_POSTERIOR_MIXTURE_H
#define CRUX_APPS_GP_POSTERIOR_MIXTURE_H

#include <crux/gp.h>

crux_status gp_mixture_predict(crux_gp_model *gp, int64_t rows, const double *x, const double *y_error, double *mean,
                               double *sd, double *sd_y);
crux_status gp_mixture_leave_one_out(crux_gp_model *gp, double *mean, double *sd_y);
crux_status gp_mixture_covariance(crux_gp_model *gp, int64_t rows, const double *x, double *covariance);
crux_status gp_mixture_sample(crux_gp_model *gp, int64_t rows, const double *x, int64_t draws, bool prior,
                              double *values);

#endif
