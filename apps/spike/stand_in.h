/* SPDX-License-Identifier: BSD-3-Clause */
/* The other ranks' spikes, for a process that plays one rank alone. Without them it would relay nothing, deliver
 * nothing, and fire as a network that has lost its recurrent input. */
#ifndef CRUX_APPS_SPIKE_STAND_IN_H
#define CRUX_APPS_SPIKE_STAND_IN_H

#include "apps/spike/exchange_plan.h"

#include <crux/buffer.h>

/* Whose spikes a message holds: the other members of a gathering whose place modulo `period` is among the `count` from
 * `first` on, or without a gathering the rank `first`. */
struct spike_speakers {
    const struct spike_gathering *gathering;
    int first, count, period;
};

struct spike_stand_in;

/* For a rank that receives at most so many messages in a window. It is to be destroyed whatever the status. */
crux_status spike_stand_in_create(struct spike_stand_in **created, const crux_spike_model *model,
                                  const struct spike_placement *placement, int rank, int64_t messages);
void spike_stand_in_destroy(struct spike_stand_in **address);

/* Fills the list of a window's message number `message`, whose speakers are the same in every window. Their neurons
 * fire independently at their population's `full_rate`, or without one not at all. It waits for the list's tasks. */
crux_status spike_stand_in_speak(struct spike_stand_in *stand_in, int64_t message, struct spike_speakers speakers,
                                 int64_t first_step, int64_t steps, crux_buffer *list);

#endif
