/* SPDX-License-Identifier: BSD-3-Clause */
/* The arguments of a task of attention, and the plans that the host makes of them. */
#ifndef CRUX_CODELETS_TENSOR_ATTENTION_ARGS_H
#define CRUX_CODELETS_TENSOR_ATTENTION_ARGS_H

#include "codelets/tensor/attention/formula.h"

#include <crux/tensor_attention_codelets.h>

struct attention_args {
    enum attention_pass { FORWARD, BACKWARD, MERGE } pass;
    float scale;
    int64_t dilation[AXES];
    struct attention_plan plan; /* Of all the classes together, and without blocks. */
};

static inline int attention_side_of(int operand) {
    return operand == AT_K || operand == AT_V || operand == AT_D_K || operand == AT_D_V ? KEYS : QUERIES;
}

/* All but the pass, the widths and the operands. */
struct attention_args attention_geometry(const crux_attention_pattern *pattern, const crux_extent *queries,
                                         const crux_extent *keys);
/* The classes of residues that have queries. */
int64_t attention_classes(const struct attention_args *args);
/* The plan of one of them, for blocks of so many tokens, a power of two. It may have no keys. */
struct attention_plan attention_class(const struct attention_args *args, int64_t index, int64_t block);

#endif
