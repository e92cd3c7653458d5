/* SPDX-License-Identifier: BSD-3-Clause */
/* The arguments and the operands of the codelet `gp_product`. */
#ifndef CRUX_CODELETS_GP_PRODUCT_ARGS_H
#define CRUX_CODELETS_GP_PRODUCT_ARGS_H

#include "codelets/gp/program.h"

struct product_args {
    struct gp_args program; /* With `lower` for rows with themselves. */
    int64_t columns;
    int depth; /* Of the stack that the program needs. */
};

enum { A_FEATURES, A_IN, A_OUT, B_FEATURES, B_IN, B_OUT };

#endif
