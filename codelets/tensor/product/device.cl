/* SPDX-License-Identifier: BSD-3-Clause */
/* Products on a device. A work group makes a square of C, 4 x 4 elements to an item, from slices of A and B that it
 * stages in shared memory. Where the squares are few, the sum is dealt into parts that a second kernel adds up. */
#include "codelets/tensor/product/formula.h"

enum { SLICE = 16, ACROSS = 16, EACH = PRODUCT_EDGE / ACROSS, STAGE_ROW = PRODUCT_EDGE + 1 };

/* Neighbouring items read along whichever loop is contiguous. */
CRUX_INLINE void stage(CRUX_LOCAL float *to, CRUX_GLOBAL const float *from, int64_t lines, int64_t line_stride,
                       int64_t depth, int64_t step) {
    for (int e = CRUX_ITEM; e < SLICE * PRODUCT_EDGE; e += CRUX_GROUP_SIZE) {
        const int line = step == 1 ? e / SLICE : e % PRODUCT_EDGE, k = step == 1 ? e % SLICE : e / PRODUCT_EDGE;
        to[k * STAGE_ROW + line] = line < lines && k < depth ? from[line * line_stride + k * step] : 0;
    }
}

CRUX_INLINE void finish(CRUX_GLOBAL const struct product_plan *plan, CRUX_GLOBAL const float *bias,
                        CRUX_GLOBAL float *c, int64_t i, int64_t j, float sum) {
    c += i * plan->m.stride[PRODUCT_C] + j * plan->n.stride[PRODUCT_C];
    if (plan->has_bias) sum += bias[i * plan->m.stride[PRODUCT_BIAS] + j * plan->n.stride[PRODUCT_BIAS]];
    *c = plan->adds ? *c + sum : sum;
}

/* With several parts, `c` gets them one after another, each dense. */
CRUX_KERNEL void tensor_product(int64_t parts, CRUX_MATRIX(const int64_t, table), CRUX_MATRIX(const float, a),
                                CRUX_MATRIX(const float, b), CRUX_MATRIX(const float, bias), CRUX_MATRIX(float, c)) {
    CRUX_SHARED float left[SLICE * STAGE_ROW], right[SLICE * STAGE_ROW];
    CRUX_GLOBAL const struct product_plan *plan = (CRUX_GLOBAL const struct product_plan *)(table + table_offset);
    const int64_t m = plan->m.length, n = plan->n.length, slices = (plan->k.length + SLICE - 1) / SLICE;
    const int64_t down = (m + PRODUCT_EDGE - 1) / PRODUCT_EDGE, across = (n + PRODUCT_EDGE - 1) / PRODUCT_EDGE;
    const int64_t part = CRUX_GROUP_Y, all = slices * plan->sums;
    const int row = CRUX_ITEM / ACROSS, column = CRUX_ITEM % ACROSS;
    CRUX_GROUP_FOR (square, plan->batches * down * across) {
        const int64_t batch = square / (down * across);
        const int64_t i = square / across % down * PRODUCT_EDGE, j = square % across * PRODUCT_EDGE;
        const int64_t a_at = a_offset + product_batch_start(plan, PRODUCT_A, batch) + i * plan->m.stride[PRODUCT_A];
        const int64_t b_at = b_offset + product_batch_start(plan, PRODUCT_B, batch) + j * plan->n.stride[PRODUCT_B];
        float sum[EACH][EACH] = {{0}};
        int64_t slice = all * part / parts;
        const int64_t end = all * (part + 1) / parts;
        do { /* PoCL would copy the code after a loop with a barrier, if the loop could be skipped. */
            const int64_t turn = plan->sums > 1 ? slice / slices : 0, k = (slice - turn * slices) * SLICE;
            const int64_t a_step = plan->k.stride[PRODUCT_A], b_step = plan->k.stride[PRODUCT_B];
            CRUX_BARRIER();
            stage(left, a + a_at + product_moved(plan, PRODUCT_A, 0, plan->sum_loops, turn) + k * a_step, m - i,
                  plan->m.stride[PRODUCT_A], plan->k.length - k, a_step);
            stage(right, b + b_at + product_moved(plan, PRODUCT_B, 0, plan->sum_loops, turn) + k * b_step, n - j,
                  plan->n.stride[PRODUCT_B], plan->k.length - k, b_step);
            CRUX_BARRIER();
            if (row < m - i && column < n - j)
                for (int l = 0; l < SLICE; l++)
                    for (int r = 0; r < EACH; r++)
                        for (int s = 0; s < EACH; s++)
                            sum[r][s] +=
                                left[l * STAGE_ROW + row + r * ACROSS] * right[l * STAGE_ROW + column + s * ACROSS];
        } while (++slice < end);
        const int64_t bias_at = bias_offset + product_batch_start(plan, PRODUCT_BIAS, batch);
        const int64_t c_at = c_offset + product_batch_start(plan, PRODUCT_C, batch);
        for (int r = 0; r < EACH; r++)
            for (int s = 0; s < EACH; s++) {
                const int64_t y = i + row + r * ACROSS, x = j + column + s * ACROSS;
                if (y >= m || x >= n) continue;
                if (parts > 1)
                    c[c_offset + ((part * plan->batches + batch) * m + y) * n + x] = sum[r][s];
                else
                    finish(plan, bias + bias_at, c + c_at, y, x, sum[r][s]);
            }
    }
}

/* C from the sum of so many parts, which may be none. */
CRUX_KERNEL void tensor_product_total(int64_t parts, CRUX_MATRIX(const int64_t, table), CRUX_MATRIX(const float, terms),
                                      CRUX_MATRIX(const float, bias), CRUX_MATRIX(float, c)) {
    CRUX_GLOBAL const struct product_plan *plan = (CRUX_GLOBAL const struct product_plan *)(table + table_offset);
    const int64_t m = plan->m.length, n = plan->n.length, count = plan->batches * m * n;
    CRUX_GRID_FOR (e, count) {
        const int64_t batch = e / (m * n);
        float sum = 0;
        for (int64_t part = 0; part < parts; part++) sum += terms[terms_offset + part * count + e];
        finish(plan, bias + bias_offset + product_batch_start(plan, PRODUCT_BIAS, batch),
               c + c_offset + product_batch_start(plan, PRODUCT_C, batch), e / n % m, e % n, sum);
    }
}
