/* SPDX-License-Identifier: BSD-3-Clause */
/* Which blocks a tile has, and which connections feed each. It is arithmetic on expected numbers, so the estimate and
 * the construction share it. */
#ifndef CRUX_APPS_SPIKE_SYNAPSES_LAYOUT_H
#define CRUX_APPS_SPIKE_SYNAPSES_LAYOUT_H

#include "apps/spike/placement.h"
#include "codelets/spike/construction/draft.h"

/* Sizes on which no synapse depends. */
struct spike_limits {
    double block_synapses;  /* The most that are expected in a block. */
    double bucket_synapses; /* Likewise in a bucket of several sources. */
    int64_t slice_rows;     /* About as many of an index that is bound for the host lie on a device at one time. */
    int64_t cuts; /* For an estimate: after so many blocks from one range of sources, one stands for the rest. */
};

/* A block is thousands of standard deviations below the 2^32 that its starts can count. A bucket is sorted in the
 * cache, yet buckets are so few that the fill has few places to write to. */
#define SPIKE_LIMITS ((struct spike_limits){4e9, 16384, 1 << 22, INT64_MAX})

/* A connection's synapses onto the neurons [from, to) of its target population. */
struct spike_piece {
    const struct spike_connection *connection;
    int64_t from, to;
    int64_t first_neuron; /* That of `from`, in the tile. */
    int64_t block;
    double expected;
    double copies; /* The blocks that its block stands for. */
};

struct spike_layout {
    int64_t blocks, pieces;
    struct spike_draft *draft; /* By first_id; without buckets, and without what follows from counts. */
    struct spike_piece *piece; /* By block, and then by first neuron. */
    int64_t draft_room, piece_room;
};

/* The layout is to be freed whatever the status. A block of a pooled share is as large as one of each of its tiles. */
crux_status spike_layout_make(struct spike_layout *layout, const crux_spike_model *model,
                              const struct spike_share *share, struct spike_limits limits);
void spike_layout_free(struct spike_layout *layout);

/* Gives the drafts their buckets, and returns the length of `bounds`. Above level 0 that is also the index. */
int64_t spike_layout_buckets(struct spike_layout *layout, int level, struct spike_limits limits);

/* The entries of the index that a block of so many rows takes. */
double spike_index_entries(const struct spike_block *block, double rows, int level);

#endif
