/* SPDX-License-Identifier: BSD-3-Clause */
/* Loans of tiles, as submission and an array's end see them. */
#ifndef CRUX_RUNTIME_SHARE_H
#define CRUX_RUNTIME_SHARE_H

#include "runtime/record.h"

/* On a holder of the tile: whether `rank` has borrowed it. */
bool record_is_lent_to(const struct record *record, int rank);

/* Ends the loans of the array's tiles, and those to its ranks. */
void loans_end_for_array(const crux_array *array);

#endif
