/* SPDX-License-Identifier: BSD-3-Clause */
/* What `init`, `simulate` and `logp` share: the model of the command line, and the points at which it is taken. */
#ifndef CRUX_APPS_LENS_CLI_INPUTS_H
#define CRUX_APPS_LENS_CLI_INPUTS_H

#include "apps/common/run.h"
#include "formats/table.h"

#include <crux/lens.h>

/** Applies every --set to an open model. */
crux_status lens_apply_settings(crux_run *run, crux_lens_model *lens);
/** Loads it, and passes its notes and warnings on. */
crux_status lens_load_aloud(crux_run *run, crux_lens_model *lens);

#define LENS_POINT_FLAGS                                                                                               \
    {.name = "points", .value = "CSV", .help = "a table with a row for each point and a column for each free NAME"}, { \
        .name = "draw", .value = "N", .help = "draw N points from the priors", .kind = CRUX_FLAG_INTEGER, .least = 1,  \
        .most = 1e9                                                                                                    \
    }

typedef struct lens_inputs {
    crux_lens_model *lens;
    int dimension;
    int64_t count;
    double *points;    /**< count x dimension. Draws are there once the run has started. */
    crux_table *table; /**< With --points. */
    bool drawn;
} lens_inputs;

/** Reads the model and any table of points. */
crux_status lens_inputs_read(crux_run *run, lens_inputs *inputs);
/** Collective. Starts the run, binds the model and makes any draws. The verb is to need `bytes_each` more for a point.
 */
crux_status lens_inputs_start(crux_run *run, lens_inputs *inputs, double bytes_each);
void lens_inputs_free(lens_inputs *inputs);

#endif
