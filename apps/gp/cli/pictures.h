/* SPDX-License-Identifier: BSD-3-Clause */
/* The pictures of a fit and of a prediction. */
#ifndef CRUX_APPS_GP_CLI_PICTURES_H
#define CRUX_APPS_GP_CLI_PICTURES_H

#include "apps/gp/cli/prediction.h"

/** Collective; rank 0 writes. For one x, the data with the mean and its band; for two, a map of the mean; for more,
 *  observed against fitted. The residuals go with each. `test` may have no rows. */
crux_status gp_draw_fit(crux_run *run, const gp_model *model, const gp_rows *test, const gp_prediction *tested,
                        const char *path);
/** A curve or maps if one or two columns vary among the rows, of which there is at least one; else row by row. */
crux_status gp_draw_prediction(const gp_model *model, const gp_rows *rows, const gp_prediction *prediction,
                               const char *path);

#endif
