/* SPDX-License-Identifier: BSD-3-Clause */
/* The products of product.h on a device: an implicit GEMM through tiles in local memory. Where C is small and the depth
 * long, as for the weights' gradient, slices of the depth go to `partial`, and conv_collect adds them in order. */
#include "codelets/tensor/conv/product.h"

#define CONV_STEPS 16 /* Of the depth, in local memory at a time. */
#define CONV_TALLEST (CONV_TILE / CONV_NARROWEST)

CRUX_INLINE CRUX_GLOBAL const struct conv_product *product_of(CRUX_GLOBAL const int64_t *table, int64_t phase) {
    return (CRUX_GLOBAL const struct conv_product *)table + phase;
}

/* The epilogue. `row` is where the row lies in C. */
CRUX_INLINE void conv_store(CRUX_GLOBAL const struct conv_product *p, CRUX_GLOBAL const float *bias,
                            CRUX_GLOBAL float *c, int64_t group, int64_t row, int64_t n, float sum) {
    const int64_t place = p->c + group * p->group_c + row + n * p->column_c;
    if (p->adds) sum += c[place];
    if (p->has_bias) sum += bias[p->bias + (group * p->columns + n) * p->bias_stride];
    c[place] = sum;
}

CRUX_INLINE int64_t partial_place(CRUX_GLOBAL const struct conv_product *p, int64_t slice, int64_t m, int64_t group,
                                  int64_t n) {
    return ((slice * p->rows.count + m) * p->groups + group) * p->columns + n;
}

CRUX_INLINE int64_t conv_least(int64_t a, int64_t b) { return a < b ? a : b; }

/* A phase has `down` tiles of rows. Rows and columns beyond the last repeat it, and are not stored. */
CRUX_KERNEL void conv_tiles(int64_t tiles, int64_t down, int64_t slices, int64_t tile_columns,
                            CRUX_MATRIX(const int64_t, table), CRUX_MATRIX(const float, a), CRUX_MATRIX(const float, b),
                            CRUX_MATRIX(const float, bias), CRUX_MATRIX(float, c), CRUX_MATRIX(float, partial)) {
    CRUX_SHARED float tile_a[CONV_STEPS][CONV_TALLEST + 1], tile_b[CONV_STEPS][CONV_WIDEST];
    CRUX_SHARED int64_t row_a[CONV_TALLEST], row_c[CONV_TALLEST], depth_a[CRUX_GROUP_SIZE], depth_b[CRUX_GROUP_SIZE];
    const int item = CRUX_ITEM, width = (int)tile_columns, height = CONV_TILE / width;
    const int across = width / CONV_SQUARE, along = height / CONV_SQUARE, x = item % across, y = item / across;
    const int64_t groups = product_of(table + table_offset, 0)->groups;
    const int64_t columns = product_of(table + table_offset, 0)->columns, panels = field_ceiling(columns, width);
    CRUX_GROUP_FOR (tile, tiles) {
        const int64_t n0 = tile % panels * width, m0 = tile / panels % down * height, rest = tile / panels / down;
        const int64_t group = rest % groups, slice = rest / groups % slices;
        CRUX_GLOBAL const struct conv_product *p = product_of(table + table_offset, rest / groups / slices);
        const int64_t end = p->depth.count * (slice + 1) / slices;
        const int64_t column = b_offset + conv_column_in_b(p, group, conv_least(n0 + item % width, columns - 1));
        /* Neighbouring items read neighbouring channels of A, whichever index those are. */
        const int by_rows = p->rows.loop[CONV_LOOPS - 1].a == 1;
        CRUX_BARRIER();
        struct conv_cursor row;
        conv_seek(&p->rows, conv_least(m0 + item, p->rows.count - 1), &row);
        row_a[item] = a_offset + p->a + group * p->group_a + row.a;
        row_c[item] = row.other;
        float sum[CONV_SQUARE][CONV_SQUARE] = {{0}};
        int step = 0;
        for (int64_t k = p->depth.count * slice / slices; k < end; k += CONV_STEPS) {
            const int steps = (int)conv_least(CONV_STEPS, end - k);
            if (step == 0) {
                struct conv_cursor at;
                conv_seek(&p->depth, conv_least(k + item, end - 1), &at);
                depth_a[item] = at.a;
                depth_b[item] = at.other;
            }
            CRUX_BARRIER();
            for (int e = item; e < height * CONV_STEPS; e += CRUX_GROUP_SIZE) {
                const int i = by_rows ? e & (height - 1) : e / CONV_STEPS, s = by_rows ? e / height : e % CONV_STEPS;
                tile_a[s][i] = s < steps ? a[row_a[i] + depth_a[step + s]] : 0;
            }
            for (int s = item / width; s < CONV_STEPS; s += CRUX_GROUP_SIZE / width)
                tile_b[s][item % width] = s < steps ? b[column + depth_b[step + s]] : 0;
            CRUX_BARRIER();
            for (int s = 0; s < steps; s++)
                for (int i = 0; i < CONV_SQUARE; i++)
                    for (int j = 0; j < CONV_SQUARE; j++)
                        sum[i][j] += tile_a[s][y + i * along] * tile_b[s][x + j * across];
            step = (step + CONV_STEPS) % CRUX_GROUP_SIZE;
        }
        CRUX_BARRIER();
        for (int i = 0; i < CONV_SQUARE; i++)
            for (int j = 0; j < CONV_SQUARE; j++) {
                const int64_t m = m0 + (y + i * along), n = n0 + (x + j * across);
                if (m >= p->rows.count || n >= columns) continue;
                if (slices > 1)
                    partial[partial_offset + partial_place(p, slice, m, group, n)] = sum[i][j];
                else
                    conv_store(p, bias + bias_offset, c + c_offset, group, row_c[m - m0], n, sum[i][j]);
            }
    }
}

/* For one column to a group, which would leave a tile all but empty: an item for each element of C, groups fastest. */
CRUX_KERNEL void conv_depthwise(int64_t items, int64_t rows, int64_t slices, CRUX_MATRIX(const int64_t, table),
                                CRUX_MATRIX(const float, a), CRUX_MATRIX(const float, b),
                                CRUX_MATRIX(const float, bias), CRUX_MATRIX(float, c), CRUX_MATRIX(float, partial)) {
    const int64_t groups = product_of(table + table_offset, 0)->groups;
    CRUX_GRID_FOR (e, items) {
        const int64_t group = e % groups, m = e / groups % rows, rest = e / groups / rows, slice = rest % slices;
        CRUX_GLOBAL const struct conv_product *p = product_of(table + table_offset, rest / slices);
        if (m >= p->rows.count) continue;
        const int64_t first = p->depth.count * slice / slices, end = p->depth.count * (slice + 1) / slices;
        struct conv_cursor row;
        conv_seek(&p->rows, m, &row);
        const int64_t in_a = a_offset + p->a + group * p->group_a + row.a, in_b = b_offset + p->b + group * p->group_b;
        float sum = 0;
        if (first < end) {
            struct conv_cursor at;
            conv_seek(&p->depth, first, &at);
            for (int64_t k = first; k < end; k++, conv_advance(&p->depth, &at))
                sum += a[in_a + at.a] * b[in_b + at.other];
        }
        if (slices > 1)
            partial[partial_offset + partial_place(p, slice, m, group, 0)] = sum;
        else
            conv_store(p, bias + bias_offset, c + c_offset, group, row.other, 0, sum);
    }
}

CRUX_KERNEL void conv_collect(int64_t items, int64_t slices, CRUX_MATRIX(const int64_t, table),
                              CRUX_MATRIX(const float, bias), CRUX_MATRIX(float, c),
                              CRUX_MATRIX(const float, partial)) {
    CRUX_GLOBAL const struct conv_product *p = product_of(table + table_offset, 0);
    CRUX_GRID_FOR (e, items) {
        float sum = 0;
        for (int64_t slice = 0; slice < slices; slice++) sum += partial[partial_offset + slice * items + e];
        struct conv_cursor row;
        conv_seek(&p->rows, e / p->columns / p->groups, &row);
        conv_store(p, bias + bias_offset, c + c_offset, e / p->columns % p->groups, row.other, e % p->columns, sum);
    }
}
