/* SPDX-License-Identifier: BSD-3-Clause */
/* The operands and arguments of `gp_likelihood`. */
#ifndef CRUX_CODELETS_GP_LIKELIHOOD_ARGS_H
#define CRUX_CODELETS_GP_LIKELIHOOD_ARGS_H

#include "codelets/gp/likelihood/layout.h"
#include "codelets/gp/program.h"

enum { LIKELIHOOD_X, LIKELIHOOD_SIDES, LIKELIHOOD_VARIANCE, LIKELIHOOD_POINTS, LIKELIHOOD_LOGP, LIKELIHOOD_GRADIENT };

struct likelihood_args {
    struct gp_args program;
    int64_t inputs, features, slots, numbers, links;
    double jitter, offset;
    double table[]; /* The numbers, then the links. */
};

#endif
