/* SPDX-License-Identifier: BSD-3-Clause */
/* How the kernels of `cg_thin` share out their work. */
#ifndef CRUX_CODELETS_CG_THIN_SHAPE_H
#define CRUX_CODELETS_CG_THIN_SHAPE_H

/* A work item sums THIN_PASS columns at a time. In `dots` a group takes THIN_PATCH columns of A, by as many of B, over
 * THIN_CHUNK rows. Where there are few rows, THIN_TEAMS work items share the depth of each. */
enum { THIN_PASS = 20, THIN_PATCH = 16, THIN_CHUNK = 2048, THIN_TEAMS = 8 };

#endif
