/* SPDX-License-Identifier: BSD-3-Clause */
/* The second task of crux_submit_grid_locate(), which has checked the operands. */
#ifndef CRUX_CODELETS_GRID_SORT_SUBMIT_H
#define CRUX_CODELETS_GRID_SORT_SUBMIT_H

#include <crux/codelet.h>

/* `order` gets the keys first node x 2^32 + point, in rising order. */
void grid_submit_sort(crux_sequence *sequence, crux_tile first, crux_tile order);

#endif
