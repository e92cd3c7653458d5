/* SPDX-License-Identifier: BSD-3-Clause */
/* The part of a tile that one work group of the kernel `stationary` computes. */
#ifndef CRUX_CODELETS_GP_KERNEL_PATCH_H
#define CRUX_CODELETS_GP_KERNEL_PATCH_H

enum { PATCH_ROWS = 64, PATCH_COLUMNS = 32 };

#endif
