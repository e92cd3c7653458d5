/* SPDX-License-Identifier: BSD-3-Clause */
/* What a core does to the scores of a panel of queries. A row of scores is one key's, so each query has a lane, and
 * maxima and sums need no work across lanes. */
#ifndef CRUX_CODELETS_TENSOR_ATTENTION_SOFTMAX_H
#define CRUX_CODELETS_TENSOR_ATTENTION_SOFTMAX_H

#include "codelets/tensor/attention/formula.h"
#include "codelets/tensor/multiply.h"

typedef int32_t whole_lanes __attribute__((vector_size(sizeof(lanes)), aligned(sizeof(int32_t)), may_alias));

/* The state of a panel of queries, for one head. */
struct panel {
    float top[PANEL], sum[PANEL];
    float mean[PANEL]; /* Of the gradient of the weights, under the weights. */
    int32_t low[MASKED_AXES][PANEL], high[MASKED_AXES][PANEL];
    int first_masked, end; /* No earlier key is hidden from any of them, and no later one is seen. */
};

/* A key's place along the masked axes. */
struct place {
    int32_t along[MASKED_AXES];
};

CRUX_INLINE lanes larger_lanes(lanes a, lanes b) {
    lanes larger;
    for (int l = 0; l < LANES; l++) larger[l] = a[l] > b[l] ? a[l] : b[l];
    return larger;
}

static inline void mask_scores(const struct panel *panel, const struct place *place, int64_t keys,
                               float *restrict scores, int64_t row) {
    const whole_lanes hidden = (whole_lanes)(HIDDEN + (lanes){0});
    for (int v = 0; v < 2; v++)
        for (int64_t j = 0; j < keys; j++) {
            whole_lanes seen = ~(whole_lanes){0}, *score = (whole_lanes *)(scores + j * row) + v;
            for (int m = 0; m < MASKED_AXES; m++)
                seen &= ~(((const whole_lanes *)panel->low[m])[v] > place[j].along[m]) &
                        (((const whole_lanes *)panel->high[m])[v] > place[j].along[m]);
            *score = (*score & seen) | (hidden & ~seen);
        }
}

/* Brings the running maximum up to these scores, and the sum and the output, which has `width` rows, down with it. */
static inline void raise_top(struct panel *panel, const float *scores, int64_t keys, float *out, int64_t width) {
    lanes top[2] = {((lanes *)panel->top)[0], ((lanes *)panel->top)[1]};
    for (int64_t j = 0; j < keys; j++)
        for (int v = 0; v < 2; v++) top[v] = larger_lanes(((const lanes *)(scores + j * PANEL))[v], top[v]);
    float raised[PANEL], fall[PANEL];
    memcpy(raised, top, sizeof raised);
#pragma omp simd
    for (int l = 0; l < PANEL; l++) {
        fall[l] = power_of_two(panel->top[l] - raised[l]);
        panel->top[l] = raised[l];
        panel->sum[l] *= fall[l];
    }
    for (int64_t c = 0; c < width; c++)
        for (int v = 0; v < 2; v++) ((lanes *)(out + c * PANEL))[v] *= ((const lanes *)fall)[v];
}

/* Scores become weights, which are yet to be divided by their sum. */
static inline void weigh_scores(struct panel *restrict panel, float *restrict scores, int64_t keys) {
    lanes sum[2] = {{0}};
    for (int64_t j = 0; j < keys; j++, scores += PANEL) {
#pragma omp simd
        for (int l = 0; l < PANEL; l++) scores[l] = power_of_two(scores[l] - panel->top[l]);
        for (int v = 0; v < 2; v++) sum[v] += ((const lanes *)scores)[v];
    }
    for (int v = 0; v < 2; v++) ((lanes *)panel->sum)[v] += sum[v];
}

/* The same, and the gradient of the weights becomes that of the scores. */
static inline void weigh_gradients(const struct panel *restrict panel, float *restrict scores,
                                   float *restrict gradients, int64_t keys, int64_t row) {
    for (int64_t j = 0; j < keys; j++, scores += row, gradients += row)
#pragma omp simd
        for (int l = 0; l < PANEL; l++) {
            scores[l] = power_of_two(scores[l] - panel->top[l]);
            gradients[l] = scores[l] * (gradients[l] - panel->mean[l]);
        }
}

#endif
