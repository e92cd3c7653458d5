/* SPDX-License-Identifier: BSD-3-Clause */
/* The arguments of the codelet `svi_step`. */
#ifndef CRUX_CODELETS_INFER_SVI_STEP_ARGS_H
#define CRUX_CODELETS_INFER_SVI_STEP_ARGS_H

#include "codelets/infer/ascent.h"

struct svi_step_args {
    struct ascent ascent;
    int64_t dimension, draws;
};

#endif
