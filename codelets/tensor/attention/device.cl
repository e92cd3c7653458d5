/* SPDX-License-Identifier: BSD-3-Clause */
/* Attention on a device. A work group owns a block of tokens of one head, and the blocks that it meets stream through
 * shared memory: their scores become weights, and the weights take a sum of the streaming rows. The output and the
 * gradient of Q are such sums for queries, and those of K and V for keys, so one kernel makes all four, and nothing is
 * added atomically. An item has 4 x 4 scores and 4 x 4 sums; a head wider than 64 takes several passes.
 *
 * Loops with a barrier test at their end: PoCL copies all the code that follows one that may be skipped. */
#include "codelets/tensor/attention/formula.h"

enum { SLICE = 16, ACROSS = 16, EACH = GROUP_TOKENS / ACROSS, ROW = GROUP_TOKENS + 1 };
#define NO_TOKEN ((int64_t)1 << 62)

/* The tokens of one side that are at hand. */
struct tokens {
    int64_t offset[2][GROUP_TOKENS]; /* In its two kinds of rows, or NO_TOKEN. */
    int low[MASKED_AXES][GROUP_TOKENS], high[MASKED_AXES][GROUP_TOKENS];
};

struct shared {
    struct tokens side[2];
    int64_t result[GROUP_TOKENS], pair[GROUP_TOKENS]; /* Offsets of the own tokens, and of the queries' sums. */
    float top[GROUP_TOKENS], sum[GROUP_TOKENS], mean[GROUP_TOKENS]; /* Of the queries. */
    float left[SLICE * ROW], right[SLICE * ROW], weights[GROUP_TOKENS * ROW];
};

/* One head of an operand. */
struct head {
    CRUX_GLOBAL const float *data;
    int64_t step;
};

/* The rows of one side: Q and the output's gradient, or K and V. */
struct rows {
    struct head scored, valued;
};

CRUX_INLINE void find_head(PLAN plan, int operand, CRUX_GLOBAL const float *data, int64_t sample, int64_t width,
                           struct head *head) {
    head->data = data + head_offset(plan, operand, sample / plan->heads, sample % plan->heads, width);
    head->step = plan->operand[operand].channel;
}

/* Item t notes token first + t of a block. Beyond its end, nobody sees or is seen. `result` is for the own side. */
CRUX_INLINE void note_token(PLAN plan, CRUX_LOCAL struct shared *shared, int side, const struct attention_block *block,
                            int first, int result, struct head sums, CRUX_GLOBAL const float *means) {
    const int t = CRUX_ITEM;
    if (t >= GROUP_TOKENS) return;
    CRUX_LOCAL struct tokens *tokens = &shared->side[side];
    const bool exists = first + t < block->end;
    int at[AXES];
    token_at(block, first + t, at);
    tokens->offset[0][t] = exists ? token_offset(plan, side == KEYS ? AT_K : AT_Q, at) : NO_TOKEN;
    tokens->offset[1][t] = exists ? token_offset(plan, side == KEYS ? AT_V : AT_D_OUT, at) : NO_TOKEN;
    if (result) shared->result[t] = exists ? token_offset(plan, result, at) : NO_TOKEN;
    struct attention_intervals intervals;
    token_intervals(plan, side, first + t, at, &intervals);
    for (int m = 0; m < MASKED_AXES; m++) {
        tokens->low[m][t] = intervals.low[m];
        tokens->high[m][t] = exists ? intervals.high[m] : 0;
    }
    if (side == KEYS) return;
    const int64_t pair = token_offset(plan, AT_SUMS, at);
    const float sum = exists ? sums.data[pair + sums.step] : 0;
    shared->pair[t] = pair;
    shared->sum[t] = sum;
    shared->top[t] = sum == 0 ? NO_MAXIMUM : sums.data[pair];
    shared->mean[t] = sum == 0 ? 0 : means[pair];
}

CRUX_INLINE float channel_of(struct head head, int64_t offset, int64_t c, int64_t width) {
    return offset != NO_TOKEN && c < width ? head.data[offset + c * head.step] : 0;
}

/* Adds the product of a slice to an item's sums. */
CRUX_INLINE void multiply_slice(CRUX_LOCAL const float *left, CRUX_LOCAL const float *right, float sum[EACH][EACH]) {
    for (int l = 0; l < SLICE; l++)
        for (int r = 0; r < EACH; r++)
            for (int s = 0; s < EACH; s++)
                sum[r][s] +=
                    left[l * ROW + CRUX_ITEM / ACROSS + r * ACROSS] * right[l * ROW + CRUX_ITEM % ACROSS + s * ACROSS];
}

/* The products of the own tokens' rows with those of the tokens met: the scores, and then over `value_width` channels
 * the gradients of the weights. */
CRUX_INLINE void multiply_rows(CRUX_LOCAL struct shared *shared, int side, const struct rows *own,
                               const struct rows *met, int width, int value_width, float score[EACH][EACH],
                               float gradient[EACH][EACH]) {
    const int scored = (width + SLICE - 1) / SLICE * SLICE;
    int first = 0;
    do {
        const int kind = first >= scored, c = (kind ? first - scored : first) + CRUX_ITEM % SLICE;
        for (int t = CRUX_ITEM / SLICE; t < GROUP_TOKENS; t += CRUX_GROUP_SIZE / SLICE) {
            const int place = CRUX_ITEM % SLICE * ROW + t, end = kind ? value_width : width;
            shared->left[place] =
                channel_of(kind ? own->valued : own->scored, shared->side[side].offset[kind][t], c, end);
            shared->right[place] =
                channel_of(kind ? met->valued : met->scored, shared->side[KEYS - side].offset[kind][t], c, end);
        }
        CRUX_BARRIER();
        if (kind)
            multiply_slice(shared->left, shared->right, gradient);
        else
            multiply_slice(shared->left, shared->right, score);
        CRUX_BARRIER();
        first += SLICE;
    } while (first < scored + value_width);
}

/* Adds the rows met, from channel `first` on and weighted, to the sums. */
CRUX_INLINE void add_rows(CRUX_LOCAL struct shared *shared, CRUX_LOCAL const int64_t *offset, struct head rows,
                          int tokens, int first, int width, float sum[EACH][EACH]) {
    const int c = CRUX_ITEM % GROUP_TOKENS;
    int j = 0;
    do {
        for (int l = CRUX_ITEM / GROUP_TOKENS; l < SLICE; l += CRUX_GROUP_SIZE / GROUP_TOKENS)
            shared->right[l * ROW + c] = channel_of(rows, offset[j + l], first + c, width);
        CRUX_BARRIER();
        multiply_slice(shared->weights + j * ROW, shared->right, sum);
        CRUX_BARRIER();
        j += SLICE;
    } while (j < GROUP_TOKENS && j < tokens);
}

CRUX_INLINE bool is_seen(CRUX_LOCAL const struct shared *shared, int query, int key) {
    int seen = 1;
    for (int m = 0; m < MASKED_AXES; m++)
        seen &= (shared->side[QUERIES].low[m][query] < shared->side[KEYS].high[m][key]) &
                (shared->side[KEYS].low[m][key] < shared->side[QUERIES].high[m][query]);
    return seen;
}

/* Masks and scales an item's scores, and leaves the maximum of each of its rows in `left`. */
CRUX_INLINE void mask_scores(CRUX_LOCAL struct shared *shared, int side, float scale, float score[EACH][EACH]) {
    for (int r = 0; r < EACH; r++) {
        const int own = CRUX_ITEM / ACROSS + r * ACROSS;
        float top = HIDDEN;
        for (int s = 0; s < EACH; s++) {
            const int met = CRUX_ITEM % ACROSS + s * ACROSS;
            const bool seen = is_seen(shared, side == QUERIES ? own : met, side == QUERIES ? met : own);
            score[r][s] = seen ? score[r][s] * (scale * LOG2_E) : HIDDEN;
            top = score[r][s] > top ? score[r][s] : top;
        }
        shared->left[CRUX_ITEM % ACROSS * ROW + own] = top;
    }
}

/* The running maximum of an item's rows, and its part of their sums of weights. */
struct running {
    float top[EACH], sum[EACH];
};

CRUX_INLINE void weigh_forward(CRUX_LOCAL struct shared *shared, struct running *running, float score[EACH][EACH],
                               float sum[EACH][EACH]) {
    for (int r = 0; r < EACH; r++) {
        const int own = CRUX_ITEM / ACROSS + r * ACROSS;
        float top = running->top[r];
        for (int l = 0; l < ACROSS; l++) top = shared->left[l * ROW + own] > top ? shared->left[l * ROW + own] : top;
        const float fall = power_of_two(running->top[r] - top);
        running->top[r] = top;
        running->sum[r] *= fall;
        for (int s = 0; s < EACH; s++) {
            const float weight = power_of_two(score[r][s] - top);
            shared->weights[(CRUX_ITEM % ACROSS + s * ACROSS) * ROW + own] = weight;
            running->sum[r] += weight;
            sum[r][s] *= fall;
        }
    }
}

/* The weights themselves for the gradient of V, and otherwise the gradient of the scores. */
CRUX_INLINE void weigh_backward(CRUX_LOCAL struct shared *shared, int result, float scale, float score[EACH][EACH],
                                float gradient[EACH][EACH]) {
    for (int r = 0; r < EACH; r++)
        for (int s = 0; s < EACH; s++) {
            const int own = CRUX_ITEM / ACROSS + r * ACROSS, met = CRUX_ITEM % ACROSS + s * ACROSS;
            const int query = result == AT_D_Q ? own : met;
            const float sum = shared->sum[query];
            const float weight = sum == 0 ? 0 : power_of_two(score[r][s] - shared->top[query]) / sum;
            shared->weights[met * ROW + own] =
                result == AT_D_V ? weight : weight * (gradient[r][s] - shared->mean[query]) * scale;
        }
}

/* Takes an item's sums into the result from channel `first` on. In the forward pass, `left` has the items' parts of
 * the sums of weights. */
CRUX_INLINE void store(PLAN plan, CRUX_LOCAL const struct shared *shared, int result, const struct running *running,
                       float sum[EACH][EACH], int first, int width, CRUX_GLOBAL float *to, CRUX_GLOBAL float *sums) {
    for (int r = 0; r < EACH; r++) {
        const int t = CRUX_ITEM / ACROSS + r * ACROSS;
        float kept = 1, total = 1;
        if (result == AT_OUT) {
            total = kept = shared->sum[t] * power_of_two(shared->top[t] - running->top[r]);
            for (int l = 0; l < ACROSS; l++) total += shared->left[l * ROW + t];
        }
        if (shared->result[t] == NO_TOKEN || total == 0) continue;
        if (result == AT_OUT && first == 0 && CRUX_ITEM % ACROSS == 0) {
            sums[shared->pair[t]] = running->top[r];
            sums[shared->pair[t] + plan->operand[AT_SUMS].channel] = total;
        }
        for (int s = 0; s < EACH; s++) {
            const int c = first + CRUX_ITEM % ACROSS + s * ACROSS;
            const int64_t place = shared->result[t] + c * plan->operand[result].channel;
            if (c < width) to[place] = (to[place] * kept + sum[r][s]) / total;
        }
    }
}

/* `means` is laid out as `sums` is. The plan of each class follows that of them all in the table. */
CRUX_KERNEL void attention(int64_t wanted, float scale, CRUX_MATRIX(const int64_t, table), CRUX_MATRIX(const float, q),
                           CRUX_MATRIX(const float, k), CRUX_MATRIX(const float, v), CRUX_MATRIX(const float, d_out),
                           CRUX_MATRIX(const float, means), CRUX_MATRIX(float, sums), CRUX_MATRIX(float, to)) {
    CRUX_SHARED struct shared shared;
    PLAN plan = (PLAN)(table + table_offset) + 1 + CRUX_GROUP_Y;
    const int result = (int)wanted, side = result == AT_D_K || result == AT_D_V ? KEYS : QUERIES;
    const int kind = result == AT_OUT || result == AT_D_V; /* Whether it is as wide as V, and sums such rows. */
    const int width = (int)(kind ? plan->value_width : plan->width);
    const int64_t blocks = block_count(plan, side);
    CRUX_GROUP_FOR (task, plan->batches * plan->heads * blocks) {
        const int64_t sample = task / blocks, batch = sample / plan->heads, head = sample % plan->heads;
        struct rows queries, keys;
        struct head of_sums;
        find_head(plan, AT_Q, q + q_offset, sample, plan->width, &queries.scored);
        find_head(plan, AT_D_OUT, d_out + d_out_offset, sample, plan->value_width, &queries.valued);
        find_head(plan, AT_K, k + k_offset, sample, plan->width, &keys.scored);
        find_head(plan, AT_V, v + v_offset, sample, plan->value_width, &keys.valued);
        find_head(plan, AT_SUMS, sums + sums_offset, sample, 2, &of_sums);
        const struct rows own_rows = side == QUERIES ? queries : keys, met_rows = side == QUERIES ? keys : queries;
        const int64_t pairs = head_offset(plan, AT_SUMS, batch, head, 2);
        struct attention_block own, met;
        block_at(plan, side, task % blocks, &own);
        block_met(plan, side, &own, &met);
        note_token(plan, &shared, side, &own, own.first, result, of_sums, means + means_offset + pairs);
        int first = 0;
        do {
            CRUX_GLOBAL_BARRIER();
            float sum[EACH][EACH] = {{0}};
            struct running running;
            for (int r = 0; r < EACH; r++) {
                running.top[r] = result == AT_OUT ? shared.top[CRUX_ITEM / ACROSS + r * ACROSS] : 0;
                running.sum[r] = 0;
            }
            int j = met.first;
            do {
                float score[EACH][EACH] = {{0}}, gradient[EACH][EACH] = {{0}};
                note_token(plan, &shared, KEYS - side, &met, j, 0, of_sums, means + means_offset + pairs);
                CRUX_BARRIER();
                multiply_rows(&shared, side, &own_rows, &met_rows, (int)plan->width, kind ? 0 : (int)plan->value_width,
                              score, gradient);
                mask_scores(&shared, side, scale, score);
                CRUX_BARRIER();
                if (result == AT_OUT)
                    weigh_forward(&shared, &running, score, sum);
                else
                    weigh_backward(&shared, result, scale, score, gradient);
                add_rows(&shared, shared.side[KEYS - side].offset[kind], kind ? met_rows.valued : met_rows.scored,
                         met.end - j, first, width, sum);
                j += GROUP_TOKENS;
            } while (j < met.end);
            for (int r = 0; r < EACH; r++)
                shared.left[CRUX_ITEM % ACROSS * ROW + CRUX_ITEM / ACROSS + r * ACROSS] = running.sum[r];
            CRUX_BARRIER();
            store(plan, &shared, result, &running, sum, first, width,
                  to + to_offset + head_offset(plan, result, batch, head, width), sums + sums_offset + pairs);
            CRUX_BARRIER();
            first += GROUP_TOKENS;
        } while (first < width);
    }
}

/* For each query and head, the mean under its weights of their gradient, which is the output times its gradient. */
CRUX_KERNEL void attention_means(CRUX_MATRIX(const int64_t, table), CRUX_MATRIX(const float, out),
                                 CRUX_MATRIX(const float, d_out), CRUX_MATRIX(float, means)) {
    PLAN plan = (PLAN)(table + table_offset);
    struct attention_block all;
    whole_block(plan, QUERIES, &all);
    CRUX_GRID_FOR (e, plan->batches * all.end * plan->heads) {
        const int64_t head = e % plan->heads, batch = e / plan->heads / all.end, width = plan->value_width;
        int at[AXES];
        token_at(&all, (int)(e / plan->heads % all.end), at);
        const int64_t a = out_offset + token_offset(plan, AT_OUT, at) + head_offset(plan, AT_OUT, batch, head, width);
        const int64_t b =
            d_out_offset + token_offset(plan, AT_D_OUT, at) + head_offset(plan, AT_D_OUT, batch, head, width);
        float mean = 0;
        for (int64_t c = 0; c < width; c++)
            mean += out[a + c * plan->operand[AT_OUT].channel] * d_out[b + c * plan->operand[AT_D_OUT].channel];
        means[means_offset + token_offset(plan, AT_SUMS, at) + head_offset(plan, AT_SUMS, batch, head, 2)] = mean;
    }
}

CRUX_KERNEL void attention_merge(CRUX_MATRIX(const int64_t, table), CRUX_MATRIX(const float, other),
                                 CRUX_MATRIX(const float, other_sums), CRUX_MATRIX(float, out),
                                 CRUX_MATRIX(float, sums)) {
    PLAN plan = (PLAN)(table + table_offset);
    CRUX_GRID_FOR (e, plan->batches * plan->side[QUERIES].tokens * plan->heads)
        merge_head(plan, e, other + other_offset, other_sums + other_sums_offset, out + out_offset, sums + sums_offset);
}
