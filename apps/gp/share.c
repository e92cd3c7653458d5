/* SPDX-License-Identifier: BSD-3-Clause */
/* What ranks tell each other of rows that they hold in shares. Where each has all the rows, nothing is sent. */
#include "apps/gp/algebra.h"
#include "apps/gp/data.h"
#include "runtime/prefix.h"

#include <string.h>

void gp_sum_shares(crux_group *sharers, double *values, int64_t count) {
    enum { AT_ONCE = 1 << 20 };
    for (int64_t first = 0; sharers && first < count; first += AT_ONCE)
        crux_group_sum(sharers, values + first, count - first < AT_ONCE ? (int)(count - first) : AT_ONCE);
}

double gp_total(crux_group *sharers, double value) {
    gp_sum_shares(sharers, &value, 1);
    return value;
}

double gp_greatest(crux_group *sharers, double value) {
    if (sharers) crux_group_max(sharers, &value, 1);
    return value;
}

crux_status gp_agree(crux_group *sharers, crux_status status) {
    const crux_status agreed = sharers ? crux_agree(sharers, status) : status;
    return agreed == CRUX_OK ? status : agreed;
}

crux_status gp_line_up(crux_group *sharers, int64_t count, int64_t *first, int64_t *total) {
    *first = sharers ? count : 0;
    *total = sharers ? (int64_t)gp_count_over_ranks(sharers, count) : count;
    return sharers ? group_sum_before(sharers, first, 1) : CRUX_OK;
}

void gp_fetch_row(const struct gp_data *data, int64_t row, double *x) {
    const size_t size = (size_t)data->columns * sizeof *x;
    if (gp_holds(data, row))
        memcpy(x, data->x + (row - data->first) * data->columns, size);
    else
        memset(x, 0, size);
    gp_sum_shares(data->sharers, x, data->columns);
}
