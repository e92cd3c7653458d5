/* SPDX-License-Identifier: BSD-3-Clause */
/* How an output is folded, and what a draw is. */
#ifndef CRUX_CODELETS_TENSOR_MAP_FORMULA_H
#define CRUX_CODELETS_TENSOR_MAP_FORMULA_H

#include "codelets/vector/random/formula.h"

#include "codelets/tensor/map/program.h"

#ifndef __OPENCL_VERSION__
#include <math.h>
#endif

CRUX_INLINE double map_neutral(int fold) { return fold == MAP_AMAX ? -INFINITY : fold == MAP_AMIN ? INFINITY : 0; }

CRUX_INLINE double map_folded(int fold, double a, double b) {
    return fold == MAP_AMAX ? MAP_LARGER(a, b) : fold == MAP_AMIN ? MAP_SMALLER(a, b) : a + b;
}

CRUX_INLINE int64_t map_integer(double value) { return fabs(value) < 9e18 ? (int64_t)value : 0; }

#endif
