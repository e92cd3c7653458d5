/* SPDX-License-Identifier: BSD-3-Clause */
/* The arguments and the operands of the codelet `gp_pivot`. To keep the better of two pivots it has only those two. */
#ifndef CRUX_CODELETS_GP_PIVOT_ARGS_H
#define CRUX_CODELETS_GP_PIVOT_ARGS_H

#include "codelets/gp/program.h"

struct pivot_args {
    struct gp_args program;
    int64_t step, first_row;
    crux_gp_enough enough;
};

enum { PIVOT, FEATURES, LEFT, FACTOR, NEXT };

#endif
