/* SPDX-License-Identifier: BSD-3-Clause */
/* The search for the parameters of greatest likelihood, which rank 0 runs. */
#ifndef CRUX_APPS_GP_SEARCH_H
#define CRUX_APPS_GP_SEARCH_H

#include "apps/gp/trial.h"

struct gp_search_result {
    int64_t rows, evaluations;
    int method; /* A word of the option `optimize.method`. */
    bool converged;
};

/* Whether the optimiser moves this parameter. */
static inline bool gp_is_learned(crux_gp_parameter parameter) {
    return parameter.free && parameter.low < parameter.high;
}

/* From the model's parameters; the best is left in `trials->point`. These are the stages that `exact` solves. */
crux_status gp_search(struct gp_trials *trials, struct gp_search_result *result);
/* Likewise, the last stage of an approximation, on every row. */
crux_status gp_refine(struct gp_trials *trials, struct gp_search_result *result);

#endif
