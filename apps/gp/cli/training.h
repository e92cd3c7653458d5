/* SPDX-License-Identifier: BSD-3-Clause */
/* The steps of a fit, which the verbs fit and demo share. */
#ifndef CRUX_APPS_GP_CLI_TRAINING_H
#define CRUX_APPS_GP_CLI_TRAINING_H

#include "apps/gp/cli/posterior.h"
#include "apps/gp/cli/prediction.h"

#define GP_PREDICTIONS_FILE "predictions.csv"
#define GP_PICTURE_FILE "fit.png"

/** Start from zero. */
typedef struct gp_training {
    gp_model model;
    gp_rows train, test; /**< `test.table` is NULL if there is none. */
    gp_prediction tested;
    crux_gp_sampler *sampler; /**< NULL without a posterior. */
    crux_chains_excerpt excerpt;
    const char *folder; /**< For the results. The verb claims it. */
    bool gradient, plot;
    bool resumes_chains; /**< The checkpoint is that of the chains, and not of the optimiser. */
    double read_seconds;
} gp_training;

/** Applies `model.settings`, and reads and checks the tables. It reads no training table if `train.table` is set. If
 * the ranks are to read it in shares, this starts the run and is collective. */
crux_status gp_training_read(crux_run *run, gp_training *job);
/** Collective. Starts the run, learns, solves, tests, writes the new files, and reports. */
crux_status gp_training_run(crux_run *run, gp_training *job);
/** Collective, once it has run. */
void gp_training_free(gp_training *job);

#endif
