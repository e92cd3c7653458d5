/* SPDX-License-Identifier: BSD-3-Clause */
/* The products of product.h on a device, as implicit GEMMs. Where C is small and the depth long, as for the weights'
 * gradient, parts of the depth go to `partial`, and conv_collect adds them in a fixed order. */
#include "codelets/tensor/conv/product.h"
#include "codelets/tensor/tiles.h"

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

CRUX_INLINE int64_t partial_place(CRUX_GLOBAL const struct conv_product *p, int64_t part, int64_t m, int64_t group,
                                  int64_t n) {
    return ((part * p->rows.count + m) * p->groups + group) * p->columns + n;
}

/* Whether A has quads along the last loop of `fast`, which are aligned if its first is. */
CRUX_INLINE bool has_quads(CRUX_GLOBAL const struct conv_nest *fast, CRUX_GLOBAL const struct conv_nest *slow) {
    int64_t steps = fast->loop[CONV_LOOPS - 1].length;
    for (int l = 0; l < CONV_LOOPS; l++)
        steps |= (l < CONV_LOOPS - 1 && fast->loop[l].length > 1 ? fast->loop[l].a : 0) |
                 (slow->loop[l].length > 1 ? slow->loop[l].a : 0);
    return fast->loop[CONV_LOOPS - 1].a == 1 && steps % QUAD == 0;
}

/* A phase has `down` tiles of rows, of which the last may be empty. */
KERNEL_FOR_2_GROUPS void conv_tiles(int64_t tiles, int64_t down, int64_t parts, int64_t width,
                                    CRUX_MATRIX(const int64_t, table), CRUX_MATRIX(const float, a),
                                    CRUX_MATRIX(const float, b), CRUX_MATRIX(const float, bias), CRUX_MATRIX(float, c),
                                    CRUX_MATRIX(float, partial)) {
    CRUX_SHARED struct tile_shared shared;
    const int item = CRUX_ITEM;
    const int64_t groups = product_of(table + table_offset, 0)->groups;
    const int64_t columns = product_of(table + table_offset, 0)->columns, panels = field_ceiling(columns, width);
    CRUX_GROUP_FOR (tile, tiles) {
        const int64_t n0 = tile % panels * width, m0 = tile / panels % down * TILE_ROWS, rest = tile / panels / down;
        const int64_t group = rest % groups, part = rest / groups % parts;
        CRUX_GLOBAL const struct conv_product *p = product_of(table + table_offset, rest / groups / parts);
        struct tile t = {a + a_offset + p->a + group * p->group_a, b + b_offset, (int)width,
                         tile_least(p->rows.count - m0, TILE_ROWS), tile_least(columns - n0, (int)width)};
        t.a_by_rows = p->rows.loop[CONV_LOOPS - 1].a == 1;
        t.a_in_quads =
            quad_is_aligned(t.a) && has_quads(t.a_by_rows ? &p->rows : &p->depth, t.a_by_rows ? &p->depth : &p->rows);
        struct conv_cursor at;
        if (item < t.rows) {
            conv_seek(&p->rows, m0 + item, &at);
            shared.row_a[item] = at.a;
            shared.row_c[item] = parts > 1 ? partial_place(p, part, m0 + item, group, 0) : at.other;
        }
        if (item < t.columns) shared.column_b[item] = conv_column_in_b(p, group, n0 + item);
        const int64_t first = tile_part_start(p->depth.count, part, parts);
        const int64_t depth = tile_part_start(p->depth.count, part + 1, parts) - first;
        float sum[ITEM_ROWS][ITEM_COLUMNS] = {{0}};
        int64_t done = 0;
        do { /* PoCL would copy the code after a loop with a barrier, if the loop could be skipped. */
            if (done % CRUX_GROUP_SIZE == 0 && done + item < depth) {
                conv_seek(&p->depth, first + done + item, &at);
                shared.depth_a[item] = at.a;
                shared.depth_b[item] = at.other;
            }
            tile_turn(&shared, &t, done, depth, sum);
            done += SLICE;
        } while (done < depth + SLICE);
        const bool last = parts == 1;
        if (last && p->has_bias)
            tile_add(&t, bias + bias_offset + p->bias + (group * columns + n0) * p->bias_stride, 0, p->bias_stride,
                     sum);
        tile_store(&shared, &t,
                   last ? c + c_offset + p->c + group * p->group_c + n0 * p->column_c : partial + partial_offset + n0,
                   last ? p->column_c : 1, last && p->adds, sum);
        CRUX_BARRIER();
    }
}

/* For one column to a group, which would leave a tile all but empty: an item for each element of C, groups fastest. */
CRUX_KERNEL void conv_depthwise(int64_t items, int64_t rows, int64_t parts, CRUX_MATRIX(const int64_t, table),
                                CRUX_MATRIX(const float, a), CRUX_MATRIX(const float, b),
                                CRUX_MATRIX(const float, bias), CRUX_MATRIX(float, c), CRUX_MATRIX(float, partial)) {
    const int64_t groups = product_of(table + table_offset, 0)->groups;
    CRUX_GRID_FOR (e, items) {
        const int64_t group = e % groups, m = e / groups % rows, rest = e / groups / rows, part = rest % parts;
        CRUX_GLOBAL const struct conv_product *p = product_of(table + table_offset, rest / parts);
        if (m >= p->rows.count) continue;
        const int64_t first = p->depth.count * part / parts, end = p->depth.count * (part + 1) / parts;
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
        if (parts > 1)
            partial[partial_offset + partial_place(p, part, m, group, 0)] = sum;
        else
            conv_store(p, bias + bias_offset, c + c_offset, group, row.other, 0, sum);
    }
}

CRUX_KERNEL void conv_collect(int64_t count, int64_t parts, int64_t team, CRUX_MATRIX(const int64_t, table),
                              CRUX_MATRIX(const float, bias), CRUX_MATRIX(float, c),
                              CRUX_MATRIX(const float, partial)) {
    CRUX_SHARED float work[CRUX_GROUP_SIZE];
    CRUX_GLOBAL const struct conv_product *p = product_of(table + table_offset, 0);
    float sum;
    const int64_t e = tile_total(work, partial + partial_offset, count, parts, (int)team, &sum);
    if (e >= count) return;
    struct conv_cursor row;
    conv_seek(&p->rows, e / p->columns / p->groups, &row);
    conv_store(p, bias + bias_offset, c + c_offset, e / p->columns % p->groups, row.other, e % p->columns, sum);
}
