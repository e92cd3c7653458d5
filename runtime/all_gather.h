/* SPDX-License-Identifier: BSD-3-Clause */
/* A row from every rank, for the submitting threads. */
#ifndef CRUX_RUNTIME_ALL_GATHER_H
#define CRUX_RUNTIME_ALL_GATHER_H

#include <crux/context.h>

/* Collective and blocking. `table` has `size` bytes for each rank, of which this rank has filled in its own. In a dry
 * run the others become zeros. */
void group_all_gather(crux_group *group, void *table, size_t size);

#endif
