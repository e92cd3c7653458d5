/* SPDX-License-Identifier: BSD-3-Clause */
/* A random permutation of [0, count) that takes no memory, so that any rank can look up any index, in either way. */
#ifndef CRUX_SHARD_CLI_PERMUTATION_H
#define CRUX_SHARD_CLI_PERMUTATION_H

#include <stdint.h>

struct job_permutation {
    uint64_t seed, stream;
    int64_t count;
};

int64_t job_permuted(const struct job_permutation *permutation, int64_t index);
int64_t job_unpermuted(const struct job_permutation *permutation, int64_t index);

#endif
