/* SPDX-License-Identifier: BSD-3-Clause */
/* A tile's neurons, as the host sees them. All but the creation needs the tile's tasks to have ended. */
#ifndef CRUX_APPS_SPIKE_NEURONS_H
#define CRUX_APPS_SPIKE_NEURONS_H

#include "apps/spike/placement.h"

#include <crux/spike_codelets.h>

struct spike_neurons;

/* Submits the tasks that draw the parameters and the initial state. The model and the share outlive it. */
crux_status spike_neurons_create(struct spike_neurons **neurons, crux_sequence *sequence, const crux_spike_model *model,
                                 const struct spike_share *share, uint64_t seed);
void spike_neurons_destroy(struct spike_neurons **neurons);
crux_spike_neurons spike_neurons_operands(const struct spike_neurons *neurons);

/* What spike_neurons_bytes() will say of the share's tiles together. */
double spike_neurons_estimate(const crux_spike_model *model, const struct spike_share *share);
int64_t spike_neurons_bytes(const struct spike_neurons *neurons);

/* The tile's earliest failure, with its message: CRUX_ERR_INPUT for a drawn value that breaks a rule, at step -1, or
 * CRUX_ERR_DIVERGED. Among those of one step it is that of the lowest id. */
crux_status spike_neurons_fault(struct spike_neurons *neurons, int64_t *step, int64_t *id);

/* Makes room for the samples of the steps [first_step, first_step + steps), which are about to be submitted. */
crux_status spike_neurons_expect(struct spike_neurons *neurons, int64_t first_step, int64_t steps);
/* Copies a recorder's samples of those steps into values[time][id - first_id][variable], of `ids` neurons a time. */
crux_status spike_neurons_samples(struct spike_neurons *neurons, int64_t recorder, int64_t first_id, int64_t ids,
                                  double *values);

/* Copies a variable of the neurons `part`, all of them the tile's, out of the state or into it. A kind's variables are
 * all that a resumed run needs, and mean the same on any tile. */
crux_status spike_neurons_read(struct spike_neurons *neurons, struct spike_selection part, int variable,
                               double *values);
crux_status spike_neurons_write(struct spike_neurons *neurons, struct spike_selection part, int variable,
                                const double *values);
/* Where the values of a variable of one of the tile's populations start in `state`. */
int64_t spike_neurons_offset(const struct spike_neurons *neurons, int64_t population, int variable);

/* From `step` on, the model's generator `index` sends as `changed` says, which is copied. Steps only ever increase. */
crux_status spike_neurons_change(struct spike_neurons *neurons, int64_t index, const struct spike_generator *changed,
                                 int64_t step);

#endif
