/* SPDX-License-Identifier: BSD-3-Clause */
/* The points that a step of training keeps: the first of a random permutation, in ascending order. */
#ifndef CRUX_SHARD_CLI_SUBSAMPLE_H
#define CRUX_SHARD_CLI_SUBSAMPLE_H

#include "apps/shard/cli/layout.h"
#include "apps/shard/cli/permutation.h"

struct job_subsample {
    const struct job_layout *layout;
    struct job_permutation order; /* Of all points. */
    int64_t kept;
    int64_t *lengths;             /* How many each rank along the first domain axis keeps; NULL for no subsample. */
    int64_t first, count, *point; /* Those that this rank has listed: the kept ones from number `first` on. */
};

/* Collective. Fills in the fields after the first three. A failure is left on the mesh. */
void job_subsample_draw(struct job_subsample *subsample, crux_mesh *mesh);
/* The kept points [from, to), which need not be this rank's. */
void job_subsample_list(const struct job_subsample *subsample, int64_t from, int64_t to, int64_t *point);
void job_subsample_clear(struct job_subsample *subsample);

#endif
