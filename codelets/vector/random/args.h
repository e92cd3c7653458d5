/* SPDX-License-Identifier: BSD-3-Clause */
/* The arguments of the codelet `random`. */
#ifndef CRUX_CODELETS_VECTOR_RANDOM_ARGS_H
#define CRUX_CODELETS_VECTOR_RANDOM_ARGS_H

#include "codelets/vector/strides.h"

#include <crux/vector.h>

struct random_args {
    crux_distribution distribution;
    uint64_t seed, stream;
    int64_t corner, row_stride; /* In the whole array, in C order. */
    int64_t dimensions, table[STRIDES_FIELDS * CRUX_MAX_DIMENSIONS];
};

#endif
