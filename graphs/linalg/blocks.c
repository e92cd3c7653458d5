/* SPDX-License-Identifier: BSD-3-Clause */
/* Blocks of vectors, and what lies beside them. */
#include "graphs/linalg/blocks.h"

#include <crux/cg.h>
#include <string.h>

int64_t crux_active_columns(crux_tile tile, const bool *active) {
    const bool *own = active + crux_tile_start(tile, 1);
    int64_t count = crux_tile_columns(tile);
    while (count > 0 && !own[count - 1]) count--;
    return count;
}

bool linalg_axis_deals(const crux_axis *axis, int dimension) {
    return axis->spread != CRUX_REPLICATED && axis->spread != CRUX_PARTIAL && axis->dimension == dimension;
}

crux_layout linalg_parts_layout(const crux_array *block, crux_type type, int64_t height) {
    crux_layout layout = *crux_array_layout(block);
    layout.type = type;
    layout.shape[0] = height * crux_array_tiles(block, 0);
    layout.tile[0] = height;
    layout.lengths[0] = NULL;
    return layout;
}

crux_layout linalg_rows_layout(const crux_array *block, int64_t columns) {
    crux_layout layout = *crux_array_layout(block);
    layout.shape[1] = layout.tile[1] = columns;
    layout.lengths[1] = NULL;
    for (crux_axis *axis = layout.axis; axis < layout.axis + layout.axes; axis++)
        if (linalg_axis_deals(axis, 1)) *axis = (crux_axis){.spread = CRUX_REPLICATED, .ranks = axis->ranks};
    return layout;
}

void linalg_sum_over_tiles(const crux_array *array, double *values, int count) {
    const crux_layout *layout = crux_array_layout(array);
    crux_group *group = crux_array_group(array);
    for (int a = 0, rest = crux_group_rank(group); a < layout->axes; rest /= layout->axis[a++].ranks)
        if (layout->axis[a].spread == CRUX_REPLICATED && rest % layout->axis[a].ranks > 0)
            memset(values, 0, count * sizeof *values);
    crux_group_sum(group, values, count);
}
