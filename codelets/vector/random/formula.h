/* SPDX-License-Identifier: BSD-3-Clause */
/* One draw, as the host's <crux/random.h> makes it, rounded to the tile's type. */
#ifndef CRUX_CODELETS_VECTOR_RANDOM_FORMULA_H
#define CRUX_CODELETS_VECTOR_RANDOM_FORMULA_H

#include "codelets/wide.h"

#include <crux/device/philox.h>

CRUX_INLINE stored random_normal(uint64_t seed, uint64_t stream, int64_t index) {
    return (stored)crux_draw_normal(seed, stream, (uint64_t)index);
}

CRUX_INLINE stored random_uniform(uint64_t seed, uint64_t stream, int64_t index) {
    const double draw = crux_draw_uniform(seed, stream, (uint64_t)index);
    const double below_one = STORED_BITS == 64 ? 1 : 0.999999940395355224609375; /* Rounding must not reach 1. */
    return (stored)(draw < below_one ? draw : below_one);
}

#endif
