/* SPDX-License-Identifier: BSD-3-Clause */
/* What the warm-up adapts: the step size, the trajectory's length and the mass matrix. */
#ifndef CRUX_GRAPHS_INFER_ENGINE_ADAPT_H
#define CRUX_GRAPHS_INFER_ENGINE_ADAPT_H

#include "graphs/infer/engine/state.h"

/* The first values. */
struct tuning tuning_start(double step_size);
/* Restarts dual averaging round the running average of the step size. */
void tuning_restart(struct tuning *tuning);
/* After an iteration that integrated for `time`, with the means over the chains of the CRUX_CHAINS_ sums. */
void tuning_update(struct tuning *tuning, double target, double time, const double *means);

/* Collective. Refits the Gaussian to the last 90% of the first `count` records of the trace. */
void adapt_gaussian(crux_infer *infer, int64_t count);
/* Whitens the chains' positions by the Gaussian in use. */
void adapt_whiten_chains(crux_infer *infer);

#endif
