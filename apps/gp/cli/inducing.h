/* SPDX-License-Identifier: BSD-3-Clause */
/* Tables of inducing points: the one that `vfe.inducing` names, and the one that a fit writes. */
#ifndef CRUX_APPS_GP_CLI_INDUCING_H
#define CRUX_APPS_GP_CLI_INDUCING_H

#include "apps/gp/cli/model.h"

#define GP_INDUCING_KEY "vfe.inducing"
#define GP_INDUCING_FILE "inducing.csv"

/** Gives the model the rows of the table that its settings name, if they name one. */
crux_status gp_inducing_read(crux_run *run, gp_model *model);
crux_status gp_inducing_write(const gp_model *model, const char *path);

#endif
