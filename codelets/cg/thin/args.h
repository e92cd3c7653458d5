/* SPDX-License-Identifier: BSD-3-Clause */
/* The arguments of the codelet `cg_thin`. */
#ifndef CRUX_CODELETS_CG_THIN_ARGS_H
#define CRUX_CODELETS_CG_THIN_ARGS_H

#include <crux/codelet.h>

struct thin_args {
    bool dots;
    int64_t columns;
    double alpha;
};

#endif
