/* SPDX-License-Identifier: BSD-3-Clause */
/* How the ranks of a node share out its cores and accelerators. */
#ifndef CRUX_RUNTIME_START_PLACEMENT_H
#define CRUX_RUNTIME_START_PLACEMENT_H

#include "runtime/start/ranks.h"

#include <hwloc.h>

struct placement {
    hwloc_topology_t topology;
    hwloc_bitmap_t processors; /* Where this rank's threads run. */
    int cores;                 /* How many workers that is worth. */
    bool exclusive;            /* No other rank runs there, and no quota holds it back. */
    bool crowded;              /* The node has more ranks than cores. */
};

/* Items [first, first + count) of `items`, for one of `takers`. With too few, takers share one each. */
struct portion {
    int first, count;
};
struct portion portion_of(int items, int takers, int taker);
/* The same with `count` items, unless that is negative. It starts at the same item if it can. */
struct portion portion_resize(struct portion portion, int count, int items);

/* Collective on the node. */
crux_status placement_create(struct placement *placement, const struct ranks *ranks);
void placement_destroy(struct placement *placement);

/* Moves the calling thread onto the rank's processors, or onto the one core of them with that index. */
void placement_bind_to_rank(const struct placement *placement);
void placement_bind_to_core(const struct placement *placement, int index);

#endif
