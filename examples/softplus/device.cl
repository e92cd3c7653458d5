/* SPDX-License-Identifier: BSD-3-Clause */
/* The kernel for a GPU, a work item an element. nvcc compiles this text, and it is embedded for OpenCL. */
#include "formula.h"

CRUX_KERNEL void softplus(int64_t rows, int64_t columns, real beta, CRUX_MATRIX(const real, x), CRUX_MATRIX(real, y)) {
    CRUX_GRID_FOR (e, rows * columns)
        CRUX_AT(y, e % rows, e / rows) = softplus_of(beta, CRUX_AT(x, e % rows, e / rows));
}
