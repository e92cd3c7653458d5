/* SPDX-License-Identifier: BSD-3-Clause */
/* A pivot of the Cholesky factor L of a kernel matrix K, for the host and the kernels alike. */
#ifndef CRUX_DEVICE_GP_PIVOT_H
#define CRUX_DEVICE_GP_PIVOT_H

/* Its element of the diagonal of K - L L^T; its row, among all; and the trace of K - L L^T over the rows that it was
 * chosen from. Its features follow, and then its row of L. */
enum { CRUX_GP_PIVOT_VALUE, CRUX_GP_PIVOT_ROW, CRUX_GP_PIVOT_TRACE, CRUX_GP_PIVOT_FEATURES };

#endif
