/* SPDX-License-Identifier: BSD-3-Clause */
/* The messages of crux_mosaic_reach() and crux_mosaic_return(). */
#ifndef CRUX_RUNTIME_PATCH_STRIPS_H
#define CRUX_RUNTIME_PATCH_STRIPS_H

#include <crux/patch.h>

/* Each rank gets the real elements that it needs and others hold, or with `returns` the sums of the others' terms for
 * those that it holds. They are taken from `from` and added to `to`, by their real indices. `me` is this rank's place
 * in the lists. */
void strips_exchange(crux_sequence *sequence, crux_copier *copier, const crux_traffic *traffic, int me, bool returns,
                     crux_mosaic *from, crux_mosaic *to);

#endif
