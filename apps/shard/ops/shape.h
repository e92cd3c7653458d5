/* SPDX-License-Identifier: BSD-3-Clause */
/* What the ops on shapes share. They are linear, so partial sums pass through them, forward and back. */
#ifndef CRUX_APPS_SHARD_OPS_SHAPE_H
#define CRUX_APPS_SHARD_OPS_SHAPE_H

#include "apps/shard/tensor.h"

/* An input's form with the partial sums of a gradient, and no others. */
struct shard_form shape_gradient_form(const struct shard_form *input, const crux_tensor *gradient);
/* Dimension d of the result is source[d] of `x`, or with -1 one along which the values repeat. Those that are left out
 * have the length 1, and no axis cuts them. */
crux_tensor *shape_viewed(const crux_tensor *x, const crux_shape *shape, const int *source);
/* shard_recorded() for an op of one input that saves nothing. */
crux_tensor *shape_recorded(crux_tensor *result, crux_tensor *x, shard_backward *backward, const void *args,
                            size_t args_size);
/* The input itself, as the result of an op that has nothing to do. */
crux_tensor *shape_unchanged(crux_tensor *x);

#endif
