/* SPDX-License-Identifier: BSD-3-Clause */
/* The table of a posterior's parameters: in the summary, as a file, and for people. */
#ifndef CRUX_APPS_LENS_CLI_POSTERIOR_H
#define CRUX_APPS_LENS_CLI_POSTERIOR_H

#include "apps/common/run.h"
#include "base/text.h"

#include <crux/diagnostics.h>

#define LENS_TABLE_FILE "parameters.csv"
#define LENS_SAMPLES_FILE "samples.npy"
#define LENS_CORNER_FILE "corner.png"
#define LENS_TRACE_FILE "trace.png"

/** The arrays have `count` entries. All but `names` may be NULL. */
typedef struct lens_posterior {
    int64_t count;
    const char *const *names;
    const double *map;
    const crux_diagnostics *diagnostics;
    const double *center, *width; /**< Of a Gaussian approximation: printed if there are no diagnostics. */
    const double *truth;
    double rhat, ess; /**< What converged means. */
} lens_posterior;

/** Sets `names` and `parameters`. */
void lens_posterior_summarize(const lens_posterior *posterior, json_t *summary);
/** What the posterior lacks is an empty cell. */
crux_status lens_posterior_write(const lens_posterior *posterior, const char *path);
void lens_posterior_print(const lens_posterior *posterior, crux_run *run);
/** Appends the few parameters that are furthest from converged, with their R-hat and ESS. */
void lens_posterior_name_worst(const lens_posterior *posterior, crux_text *text);

#endif
