/* SPDX-License-Identifier: BSD-3-Clause */
/* Products on a device, a tile of C to a work group. Where the tiles are few, the sum is dealt into parts that a second
 * kernel adds up. */
#include "codelets/tensor/product/formula.h"
#include "codelets/tensor/tiles.h"

#define PLAN CRUX_GLOBAL const struct product_plan *

/* Whether A has quads along a loop, which are aligned if its first is. */
CRUX_INLINE bool has_quads(PLAN plan, CRUX_GLOBAL const struct product_loop *fast,
                           CRUX_GLOBAL const struct product_loop *slow) {
    int64_t steps = fast->length | slow->stride[PRODUCT_A];
    for (int l = 0; l < plan->sum_loops; l++) steps |= plan->outer[l].stride[PRODUCT_A];
    return fast->stride[PRODUCT_A] == 1 && steps % QUAD == 0;
}

/* The depth runs through k, and then through the further sums. */
CRUX_INLINE int64_t depth_in(PLAN plan, int operand, int64_t step) {
    const int64_t turn = plan->sums > 1 ? step / plan->k.length : 0;
    return (step - turn * plan->k.length) * plan->k.stride[operand] +
           product_moved(plan, operand, 0, plan->sum_loops, turn);
}

/* Sums the first `terms` steps of the depth. With several parts, `c` gets them one after another, each dense. */
KERNEL_FOR_2_GROUPS void tensor_product(int64_t terms, int64_t parts, int64_t width, CRUX_MATRIX(const int64_t, table),
                                        CRUX_MATRIX(const float, a), CRUX_MATRIX(const float, b),
                                        CRUX_MATRIX(const float, bias), CRUX_MATRIX(float, c)) {
    CRUX_SHARED struct tile_shared shared;
    PLAN plan = (PLAN)(table + table_offset);
    const int item = CRUX_ITEM;
    const int64_t m = plan->m.length, n = plan->n.length, part = CRUX_GROUP_Y;
    const int64_t down = (m + TILE_ROWS - 1) / TILE_ROWS, across = (n + width - 1) / width;
    const int64_t first = tile_part_start(terms, part, parts), depth = tile_part_start(terms, part + 1, parts) - first;
    const bool last = parts == 1;
    CRUX_GROUP_FOR (tile, plan->batches * down * across) {
        const int64_t batch = tile / (down * across), i = tile / across % down * TILE_ROWS, j = tile % across * width;
        struct tile t = {a + a_offset + product_batch_start(plan, PRODUCT_A, batch),
                         b + b_offset + product_batch_start(plan, PRODUCT_B, batch), (int)width,
                         tile_least(m - i, TILE_ROWS), tile_least(n - j, (int)width)};
        t.a_by_rows = plan->k.stride[PRODUCT_A] != 1;
        t.b_by_depth = plan->k.stride[PRODUCT_B] == 1;
        t.a_in_quads = quad_is_aligned(t.a) &&
                       has_quads(plan, t.a_by_rows ? &plan->m : &plan->k, t.a_by_rows ? &plan->k : &plan->m);
        shared.row_a[item] = (i + item) * plan->m.stride[PRODUCT_A];
        shared.row_c[item] = last ? product_batch_start(plan, PRODUCT_C, batch) + (i + item) * plan->m.stride[PRODUCT_C]
                                  : ((part * plan->batches + batch) * m + i + item) * n;
        if (item < t.columns) shared.column_b[item] = (j + item) * plan->n.stride[PRODUCT_B];
        float sum[ITEM_ROWS][ITEM_COLUMNS] = {{0}};
        int64_t done = 0;
        do { /* PoCL would copy the code after a loop with a barrier, if the loop could be skipped. */
            if (done % CRUX_GROUP_SIZE == 0 && done + item < depth) {
                shared.depth_a[item] = depth_in(plan, PRODUCT_A, first + done + item);
                shared.depth_b[item] = depth_in(plan, PRODUCT_B, first + done + item);
            }
            tile_turn(&shared, &t, done, depth, sum);
            done += SLICE;
        } while (done < depth + SLICE);
        if (last && plan->has_bias) {
            const int64_t row = plan->m.stride[PRODUCT_BIAS], column = plan->n.stride[PRODUCT_BIAS];
            tile_add(&t, bias + bias_offset + product_batch_start(plan, PRODUCT_BIAS, batch) + i * row + j * column,
                     row, column, sum);
        }
        const int64_t column = last ? plan->n.stride[PRODUCT_C] : 1;
        tile_store(&shared, &t, c + c_offset + j * column, column, last && plan->adds, sum);
        CRUX_BARRIER();
    }
}

CRUX_INLINE int64_t place_in(PLAN plan, int operand, int64_t batch, int64_t i, int64_t j) {
    return product_batch_start(plan, operand, batch) + i * plan->m.stride[operand] + j * plan->n.stride[operand];
}

/* C from the sum of so many parts. */
CRUX_KERNEL void tensor_product_total(int64_t parts, int64_t team, CRUX_MATRIX(const int64_t, table),
                                      CRUX_MATRIX(const float, terms), CRUX_MATRIX(const float, bias),
                                      CRUX_MATRIX(float, c)) {
    CRUX_SHARED float work[CRUX_GROUP_SIZE];
    PLAN plan = (PLAN)(table + table_offset);
    const int64_t m = plan->m.length, n = plan->n.length, count = plan->batches * m * n;
    float sum;
    const int64_t e = tile_total(work, terms + terms_offset, count, parts, (int)team, &sum);
    if (e >= count) return;
    const int64_t batch = e / (m * n), i = e / n % m, j = e % n;
    if (plan->has_bias) sum += bias[bias_offset + place_in(plan, PRODUCT_BIAS, batch, i, j)];
    c += c_offset + place_in(plan, PRODUCT_C, batch, i, j);
    *c = plan->adds ? *c + sum : sum;
}
