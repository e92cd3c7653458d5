/* SPDX-License-Identifier: BSD-3-Clause */
/* Layouts that follow from that of a block of vectors. */
#ifndef CRUX_GRAPHS_LINALG_BLOCKS_H
#define CRUX_GRAPHS_LINALG_BLOCKS_H

#include <crux/array.h>

/* `height` rows in place of each of the block's tiles, on the same ranks. After crux_fold() along the rows, the first
 * row of tiles has the totals. */
crux_layout linalg_parts_layout(const crux_array *block, crux_type type, int64_t height);
/* A matrix of the block's rows and `columns` uncut columns, which every rank has for the rows that it works on. */
crux_layout linalg_rows_layout(const crux_array *block, int64_t columns);
/* Collective. `values` are sums over this rank's tiles of an array. It makes them the sums over all its tiles, each
 * counted once, and the same on every rank. */
void linalg_sum_over_tiles(const crux_array *array, double *values, int count);
/* Whether an axis shares out this dimension. */
bool linalg_axis_deals(const crux_axis *axis, int dimension);

#endif
