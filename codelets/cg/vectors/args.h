/* SPDX-License-Identifier: BSD-3-Clause */
/* The arguments of the codelet `cg_vectors`. Its operands are in the order of each call's parameters. */
#ifndef CRUX_CODELETS_CG_VECTORS_ARGS_H
#define CRUX_CODELETS_CG_VECTORS_ARGS_H

#include <crux/cg_codelets.h>
#include <crux/codelet.h>

struct vectors_args {
    enum { VECTORS_RESIDUAL, VECTORS_DOTS, VECTORS_DIRECTION, VECTORS_ADVANCE } job;
    int64_t columns;
};

#endif
