/* SPDX-License-Identifier: BSD-3-Clause */
/* What the verbs say of their results: keys of the JSON summary, and text for people. */
#ifndef CRUX_APPS_GP_CLI_REPORT_H
#define CRUX_APPS_GP_CLI_REPORT_H

#include "apps/gp/cli/model.h"

/** The model's parameters and log-likelihood. `read_seconds` is the time that reading the inputs took. */
void gp_report_fit(crux_run *run, gp_model *model, const gp_rows *rows, double read_seconds);
/** `what` ends the line "Scores on 60 rows of ...". */
void gp_report_scores(crux_run *run, const gp_model *model, crux_gp_scores scores, int64_t rows, const char *what);
/** The summary of `predict` and `sample`. */
void gp_report_rows(crux_run *run, const gp_model *model, const gp_rows *rows);

#endif
