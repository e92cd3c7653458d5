/* SPDX-License-Identifier: BSD-3-Clause */
/* Whom one rank sends its spikes to and hears from. It is arithmetic on the model, so the ranks agree without a word.
 */
#ifndef CRUX_APPS_SPIKE_EXCHANGE_PLAN_H
#define CRUX_APPS_SPIKE_EXCHANGE_PLAN_H

#include "apps/spike/sets.h"

/* A message that the rank sends in each window. */
struct spike_parcel {
    int to;
    int need; /* Which of the plan's. */
};

/* One of the rank's groups. */
struct spike_gathering {
    struct spike_ranks members; /* `rank` is NULL for the group of all. */
    int place;                  /* The rank's among them. */
    bool overlaps;              /* Some others are heard in an earlier group; */
    struct spike_set news;      /* then, the neurons of the rest. */
};

struct spike_exchange_plan {
    bool collective;
    struct spike_set own; /* The rank's neurons. */
    int64_t needs;        /* Subsets of them, all different. The first has those that are a source at all. */
    struct spike_set *need;
    int64_t parcels, senders, gatherings;
    struct spike_parcel *parcel;
    int *sender;
    struct spike_gathering *gathering;
};

/* spike_exchange_plan_free() is due in any case. */
crux_status spike_exchange_plan_make(struct spike_exchange_plan *plan, const crux_spike_model *model,
                                     const struct spike_placement *placement, int rank, int ranks);
void spike_exchange_plan_free(struct spike_exchange_plan *plan);

static inline int spike_member(const struct spike_gathering *gathering, int place) {
    return gathering->members.rank ? gathering->members.rank[place] : place;
}

#endif
