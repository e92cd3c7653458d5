/* SPDX-License-Identifier: BSD-3-Clause */
/* The stencil and its adjoint, once for CPU, CUDA and OpenCL. Cell (i, j) of the result's tile is cell (i + 1, j + 1)
 * of the field's. */
#ifndef STENCIL_FORMULA_H
#define STENCIL_FORMULA_H

#include <crux/device/dialect.h>

CRUX_INLINE real stencil_at(CRUX_GLOBAL const real *u, int64_t columns, int64_t i, int64_t j) {
    const int64_t wide = columns + 2, at = (i + 1) * wide + j + 1;
    return u[at - wide] + u[at - 1] + u[at + 1] + u[at + wide] - 4 * u[at];
}

CRUX_INLINE real cell_or_zero(CRUX_GLOBAL const real *y, int64_t rows, int64_t columns, int64_t i, int64_t j) {
    return i >= 0 && i < rows && j >= 0 && j < columns ? y[i * columns + j] : 0;
}

/* A cell of the field gathers from the results that read it, so no two work items write the same place. */
CRUX_INLINE real stencil_adjoint_at(CRUX_GLOBAL const real *d_y, int64_t rows, int64_t columns, int64_t i, int64_t j) {
    return cell_or_zero(d_y, rows, columns, i - 2, j - 1) + cell_or_zero(d_y, rows, columns, i - 1, j - 2) +
           cell_or_zero(d_y, rows, columns, i - 1, j) + cell_or_zero(d_y, rows, columns, i, j - 1) -
           4 * cell_or_zero(d_y, rows, columns, i - 1, j - 1);
}

#endif
