/* SPDX-License-Identifier: BSD-3-Clause */
/* The arguments of the codelet `lens_noise`. */
#ifndef CRUX_CODELETS_LENS_NOISE_ARGS_H
#define CRUX_CODELETS_LENS_NOISE_ARGS_H

#include <stdint.h>

struct noise_args {
    uint64_t seed, stream;
    int64_t first;
};

#endif
