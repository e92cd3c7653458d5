/* SPDX-License-Identifier: BSD-3-Clause */
/* The systems of `crux-lens batch`: what they share, the fit of one, and the gathering of all. */
#ifndef CRUX_APPS_LENS_CLI_SURVEY_H
#define CRUX_APPS_LENS_CLI_SURVEY_H

#include "apps/common/batch.h"
#include "apps/lens/cli/fitting.h"

#define LENS_SYSTEMS_FILE "systems.csv"
#define LENS_RECOVERY_FILE "recovery.png"
#define LENS_SIMULATED_FILE "image.npy"
#define LENS_TRUTH_FILE "truth.csv"
#define LENS_TRUE_MODEL_FILE "truth.yaml"

typedef struct lens_survey {
    crux_run *run;
    const char *folder;
    crux_yaml *settings; /**< The model's entries, after --set. */
    crux_roster *roster;
    crux_lens_model *truth; /**< With --simulate: where the systems are drawn from, and its entries. */
    crux_yaml *truth_settings;
} lens_survey;

/* survey_system.c */

/** Their `data` is a lens_survey. */
extern const crux_batch_steps lens_system_steps;
/** The model of a system, not yet loaded. */
crux_status lens_system_open(const lens_survey *survey, int64_t index, crux_lens_model **lens);

/* survey_results.c */

/** On rank 0: the table, the summary, the picture and the verdict. */
crux_status lens_survey_gather(const lens_survey *survey, crux_batch *batch);

#endif
