/* SPDX-License-Identifier: BSD-3-Clause */
/* The search for the parameters of greatest likelihood, which rank 0 runs. */
#ifndef CRUX_APPS_GP_SEARCH_H
#define CRUX_APPS_GP_SEARCH_H

#include "apps/gp/trial.h"

struct gp_search_result {
    int64_t rows, evaluations;
    bool converged;
};

/* Whether the optimiser moves this parameter. */
static inline bool gp_is_learned(crux_gp_parameter parameter) {
    return parameter.free && parameter.low < parameter.high;
}

/* From `trials->point`, where it leaves the best. `method` is a word of the option `optimize.method`. */
crux_status gp_search(struct gp_trials *trials, int method, struct gp_search_result *result);

#endif
