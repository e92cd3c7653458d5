/* SPDX-License-Identifier: BSD-3-Clause */
/* The arguments of the codelet `svi_draw`. */
#ifndef CRUX_CODELETS_INFER_SVI_DRAW_ARGS_H
#define CRUX_CODELETS_INFER_SVI_DRAW_ARGS_H

#include <stdint.h>

struct svi_draw_args {
    uint64_t seed, stream;
    int64_t first;
};

#endif
