/* SPDX-License-Identifier: BSD-3-Clause */
/* The verbs of crux-gp, one file each. */
#ifndef CRUX_APPS_GP_CLI_VERBS_H
#define CRUX_APPS_GP_CLI_VERBS_H

#include "apps/common/app.h"

extern const crux_verb gp_fit_verb, gp_predict_verb, gp_score_verb, gp_sample_verb, gp_demo_verb;

#endif
