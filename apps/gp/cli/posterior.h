/* SPDX-License-Identifier: BSD-3-Clause */
/* `fit --posterior`: the chains that follow the optimiser, and their results. */
#ifndef CRUX_APPS_GP_CLI_POSTERIOR_H
#define CRUX_APPS_GP_CLI_POSTERIOR_H

#include "apps/common/chains.h"

#include <crux/gp_posterior.h>

/** For the lists of crux_run_claim_folder(). */
#define GP_POSTERIOR_FILES CRUX_SAMPLES_FILE, CRUX_STATS_FILE, CRUX_PARAMETERS_FILE, CRUX_CORNER_FILE, CRUX_TRACE_FILE

/** Collective. Whether the folder's checkpoint is that of chains. Until they have written one, it is the optimiser's.
 */
bool gp_posterior_is_checkpointed(crux_run *run);
/** Collective. Samples a fitted model, from that checkpoint if it `resumes`, and leaves the model its draws. The caller
 *  destroys the sampler, after a failure too, and frees the excerpt, which is NULL without pictures. */
crux_status gp_posterior_run(crux_run *run, crux_gp_model *gp, bool resumes, crux_gp_sampler **sampler,
                             crux_chains_excerpt *excerpt);
/** For rank 0: the files, the summary, the table and the verdict. */
crux_status gp_posterior_deliver(crux_run *run, const crux_gp_model *gp, const crux_gp_sampler *sampler,
                                 const crux_chains_excerpt *excerpt);

#endif
