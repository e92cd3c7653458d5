/* SPDX-License-Identifier: BSD-3-Clause */
/* Resampling on a device: an item for each element of y. */
#include "codelets/tensor/resample/taps.h"

CRUX_KERNEL void resample(CRUX_MATRIX(const int64_t, table), CRUX_MATRIX(const float, weight),
                          CRUX_MATRIX(const float, x), CRUX_MATRIX(float, y)) {
    CRUX_GLOBAL const struct resample_fields *f = (CRUX_GLOBAL const struct resample_fields *)(table + table_offset);
    CRUX_GRID_FOR (e, field_size(&f->y)) {
        struct field_cell cell;
        field_find(&f->y, e, &cell);
        const struct resample_run deep = resample_runs(f, 0)[cell.at[0]], down = resample_runs(f, 1)[cell.at[1]];
        const struct resample_run along = resample_runs(f, 2)[cell.at[2]];
        float sum = 0;
        for (int64_t i = 0; i < deep.count; i++)
            for (int64_t j = 0; j < down.count; j++) {
                const struct field_cell start = {
                    cell.batch, cell.channel, {deep.first + i, down.first + j, along.first}};
                const int64_t place = x_offset + field_place(&f->x, start);
                float row = 0;
                for (int64_t k = 0; k < along.count; k++)
                    row += CRUX_AT(weight, along.weight + k, 0) * x[place + k * f->x.axis[2].stride];
                sum += CRUX_AT(weight, deep.weight + i, 0) * CRUX_AT(weight, down.weight + j, 0) * row;
            }
        y[y_offset + field_place(&f->y, cell)] = sum;
    }
}
