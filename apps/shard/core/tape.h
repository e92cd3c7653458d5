/* SPDX-License-Identifier: BSD-3-Clause */
/* The nodes of the tape. A watched tensor holds its node, and a node holds those of its inputs and the tensors that it
 * saved, all of which are older. So what no tensor leads back to is freed at once, walked or not. */
#ifndef CRUX_APPS_SHARD_CORE_TAPE_H
#define CRUX_APPS_SHARD_CORE_TAPE_H

#include "apps/shard/core/private.h"

/* A function that the backward pass runs again, on the tensors that its node saved. */
struct shard_replay {
    crux_tensor_function *again;
    void *data;
    void (*release)(void *data);
};

struct shard_node {
    enum { SHARD_LEAF, SHARD_STEP, SHARD_WALKED, SHARD_FORGOTTEN } state;
    int references;
    int64_t serial;
    struct shard_node *older, *newer;
    struct shard_form form; /* Of the tensor, settled. */
    crux_tensor *gradient;  /* So far: in that form, but loose, and partial along some axes of whole copies. */
    crux_tensor *undealt;   /* Of a small sharded leaf: further terms, whole and partial, that wait for a bucket. */
    int awaited;            /* How many edges of the present walk still lead to it. */

    shard_backward *backward;
    shard_remake *remake;
    struct shard_replay replay;
    bool takes_partial;
    int edges, saves;
    /* These lie in one allocation, which goes when the step has been walked. */
    void *block, *args;
    struct shard_form *input_form;
    struct shard_node **edge; /* NULL for an input that is not wanted. */
    crux_tensor **saved, **input_gradient;
    bool *wanted;
    char *label;
};

/* The watched tensors that a function has used. */
struct shard_capture {
    struct shard_node **node;
    int64_t count, room;
};

/* Takes a step off the tape and frees what it holds. */
void shard_node_retire(crux_mesh *mesh, struct shard_node *node, bool walked);

/* A leaf from this size on is summed over the ranks alone. */
enum { SHARD_SUMMED_ALONE = 1 << 18 };

/* Adds a term, in any placement, to the node's gradient. */
void shard_accumulate(struct shard_node *node, crux_tensor *term);
/* Adds a leaf's undealt terms to its gradient, without a bucket. */
void shard_deal_alone(struct shard_node *leaf);

/* Leaves whose gradients are complete but for a sum over the same axes, which they will take in one go. */
struct shard_bucket {
    struct shard_node **leaf;
    int64_t count, room, elements;
};

/* By their axes: those of which every rank keeps the sum, and those of which each keeps its shard of it. */
struct shard_buckets {
    struct shard_bucket shared[1 << CRUX_MAX_AXES], dealt[1 << CRUX_MAX_AXES];
};

void shard_buckets_add(crux_mesh *mesh, struct shard_buckets *buckets, struct shard_node *leaf);
void shard_buckets_finish(crux_mesh *mesh, struct shard_buckets *buckets);

#endif
