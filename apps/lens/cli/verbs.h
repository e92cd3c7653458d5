/* SPDX-License-Identifier: BSD-3-Clause */
/* The verbs of crux-lens, one file each. */
#ifndef CRUX_APPS_LENS_CLI_VERBS_H
#define CRUX_APPS_LENS_CLI_VERBS_H

#include "apps/common/app.h"

extern const crux_verb lens_init_verb, lens_simulate_verb, lens_logp_verb;
extern const crux_verb lens_fit_verb, lens_batch_verb, lens_diagnose_verb, lens_demo_verb;

#endif
