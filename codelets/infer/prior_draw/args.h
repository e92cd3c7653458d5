/* SPDX-License-Identifier: BSD-3-Clause */
/* The arguments of the codelet `prior_draw`. */
#ifndef CRUX_CODELETS_INFER_PRIOR_DRAW_ARGS_H
#define CRUX_CODELETS_INFER_PRIOR_DRAW_ARGS_H

#include <stdint.h>

struct prior_draw_args {
    uint64_t seed, stream;
    int64_t first;
};

#endif
