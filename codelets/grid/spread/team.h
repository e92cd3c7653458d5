/* SPDX-License-Identifier: BSD-3-Clause */
/* How many columns a work item of the kernel `spread` sums at a time. */
#ifndef CRUX_CODELETS_GRID_SPREAD_TEAM_H
#define CRUX_CODELETS_GRID_SPREAD_TEAM_H

enum { SPREAD_COLUMNS = 4 };

#endif
