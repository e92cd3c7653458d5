/* SPDX-License-Identifier: BSD-3-Clause */
/* The geometry of attention between two boxes of tokens: their blocks, which of those meet, and the masks. Coordinates
 * that are `int` count from the corner of their box. A dilated window is a plain one on each class of residues, so the
 * host makes a plan for each class, and nothing here knows of dilation. No function returns a struct, which Oclgrind
 * cannot run. */
#ifndef CRUX_CODELETS_TENSOR_ATTENTION_FORMULA_H
#define CRUX_CODELETS_TENSOR_ATTENTION_FORMULA_H

#include <crux/device/dialect.h>

/* Positions fill the last of the axes, so a window lies along the masked ones. */
enum { AXES = 6, MASKED_AXES = 3, FIRST_MASKED = AXES - MASKED_AXES };
enum { QUERIES, KEYS };
enum { SEES_ALL, SEES_EARLIER, SEES_NEAR };
/* A merge has the other output and its sums as Q and K. */
enum { AT_Q, AT_K, AT_V, AT_OUT, AT_SUMS, AT_D_OUT, AT_D_Q, AT_D_K, AT_D_V, ATTENTION_OPERANDS };
/* The tokens of each side that a work group takes at a time. */
enum { GROUP_TOKENS = 64 };

#define LOG2_E 1.44269504088896341f
#define LN_2 0.693147180559945309f
/* The maximum of no scores, and the score of a hidden key, whose weight is 0 even beside that maximum. */
#define NO_MAXIMUM (-1e38f)
#define HIDDEN (-3e38f)

struct attention_side {
    int64_t from[AXES], count[AXES], length[AXES]; /* The box, and the whole. */
    int64_t tokens;
};

struct attention_operand {
    int64_t offset, batch, stride[AXES], channel;
};

/* All of it is int64_t, so that it has one layout on every device. */
struct attention_plan {
    int64_t sees, batches, heads, width, value_width;
    int64_t lead; /* The first axis that is a position, on either side. */
    int64_t window[AXES];
    int64_t block, edge[AXES]; /* The most tokens of a block, and under a window its shape. */
    struct attention_side side[2];
    struct attention_operand operand[ATTENTION_OPERANDS];
};

#define PLAN CRUX_GLOBAL const struct attention_plan *

/* The tokens [first, end) of a smaller box, in row-major order. */
struct attention_block {
    int from[AXES], count[AXES];
    int first, end;
};

/* A query sees a key if their intervals overlap along every masked axis. */
struct attention_intervals {
    int low[MASKED_AXES], high[MASKED_AXES];
};

/* 2^x for x <= 0, within 2 units of the last place, and 0 from -127 down. */
CRUX_INLINE float power_of_two(float x) {
    const float rounder = 12582912.0f + 127; /* Adding it leaves the biased exponent of the result in the low bits. */
    const float bounded = x < -127.0f ? -127.0f : x;
    union {
        float value;
        uint32_t word;
    } power;
    power.value = bounded + rounder;
    const float f = bounded - (power.value - rounder);
    const float tail = 0.0555073375f + f * (0.00967151305f + f * 0.00132647273f);
    power.word <<= 23;
    return (1 + f * (0.693146978f + f * (0.240222421f + f * tail))) * power.value;
}

CRUX_INLINE int64_t clamped(int64_t x, int64_t low, int64_t high) { return x < low ? low : x > high ? high : x; }

/* NATTEN's window of query i: it is shifted at the borders, never cut. */
CRUX_INLINE int64_t window_start(int64_t i, int64_t window, int64_t length) {
    return clamped(i - window / 2, 0, length - window);
}

/* ---- Tokens ---- */

CRUX_INLINE void token_at(const struct attention_block *block, int token, int *at) {
    for (int d = AXES - 1; d >= 0; d--) {
        const int rest = block->count[d] > 1 ? token / block->count[d] : token;
        at[d] = block->from[d] + token - rest * block->count[d];
        token = rest;
    }
}

/* Of its first channel, in the first sample. */
CRUX_INLINE int64_t token_offset(PLAN plan, int operand, const int *at) {
    int64_t offset = plan->operand[operand].offset;
    for (int d = 0; d < AXES; d++) offset += at[d] * plan->operand[operand].stride[d];
    return offset;
}

/* From there to a head of a sample. */
CRUX_INLINE int64_t head_offset(PLAN plan, int operand, int64_t batch, int64_t head, int64_t width) {
    return batch * plan->operand[operand].batch + head * width * plan->operand[operand].channel;
}

/* Its place among all the tokens of its side, in row-major order. */
CRUX_INLINE int64_t token_place(PLAN plan, int side, const int *at) {
    int64_t place = 0;
    for (int d = 0; d < AXES; d++) place = place * plan->side[side].length[d] + plan->side[side].from[d] + at[d];
    return place;
}

/* How many tokens of a side's box lie before a place. */
CRUX_INLINE int tokens_before(PLAN plan, int side, int64_t place) {
    CRUX_GLOBAL const struct attention_side *box = &plan->side[side];
    int64_t before = 0, inner = 1;
    for (int d = AXES - 1; d >= plan->lead; d--) {
        const int64_t rest = d > plan->lead ? place / box->length[d] : 0;
        const int64_t at = place - rest * box->length[d] - box->from[d];
        before = clamped(at, 0, box->count[d]) * inner + (at >= 0 && at < box->count[d] ? before : 0);
        inner *= box->count[d];
        place = rest;
    }
    return (int)before;
}

/* The keys [low, high) along an axis that the queries from `first` to `last` see between them. */
CRUX_INLINE void keys_seen(PLAN plan, int d, int first, int last, int *low, int *high) {
    CRUX_GLOBAL const struct attention_side *keys = &plan->side[KEYS];
    const int64_t from = plan->side[QUERIES].from[d], window = plan->window[d];
    *low = (int)clamped(window_start(from + first, window, keys->length[d]) - keys->from[d], 0, keys->count[d]);
    *high =
        (int)clamped(window_start(from + last, window, keys->length[d]) + window - keys->from[d], 0, keys->count[d]);
}

/* The reverse. */
CRUX_INLINE void queries_seeing(PLAN plan, int d, int first, int last, int *low, int *high) {
    CRUX_GLOBAL const struct attention_side *queries = &plan->side[QUERIES];
    const int64_t window = plan->window[d], length = queries->length[d];
    const int64_t a = plan->side[KEYS].from[d] + first, b = plan->side[KEYS].from[d] + last;
    *low = (int)clamped((a < window ? 0 : a - window + 1 + window / 2) - queries->from[d], 0, queries->count[d]);
    *high = (int)clamped((b >= length - window ? length : b + window / 2 + 1) - queries->from[d], 0, queries->count[d]);
}

/* Without a window, only the last interval counts, and it numbers the keys of the box. */
CRUX_INLINE void token_intervals(PLAN plan, int side, int token, const int *at, struct attention_intervals *intervals) {
    for (int m = 0; m < MASKED_AXES; m++) {
        const int d = FIRST_MASKED + m;
        intervals->low[m] = plan->sees == SEES_NEAR ? at[d] : 0;
        intervals->high[m] = intervals->low[m] + 1;
        if (plan->sees == SEES_NEAR && side == QUERIES)
            keys_seen(plan, d, at[d], at[d], &intervals->low[m], &intervals->high[m]);
    }
    if (plan->sees == SEES_EARLIER && side == KEYS) intervals->low[MASKED_AXES - 1] = token;
    if (plan->sees == SEES_EARLIER)
        intervals->high[MASKED_AXES - 1] =
            side == KEYS ? token + 1 : tokens_before(plan, KEYS, token_place(plan, QUERIES, at) + 1);
}

/* ---- Blocks ---- */

CRUX_INLINE void whole_block(PLAN plan, int side, struct attention_block *block) {
    for (int d = 0; d < AXES; d++) block->from[d] = 0, block->count[d] = (int)plan->side[side].count[d];
    block->first = 0;
    block->end = (int)plan->side[side].tokens;
}

CRUX_INLINE int64_t blocks_along(PLAN plan, int side, int d) {
    return (plan->side[side].count[d] + plan->edge[d] - 1) / plan->edge[d];
}

CRUX_INLINE int64_t block_count(PLAN plan, int side) {
    if (plan->sees != SEES_NEAR) return (plan->side[side].tokens + plan->block - 1) / plan->block;
    int64_t count = 1;
    for (int d = FIRST_MASKED; d < AXES; d++) count *= blocks_along(plan, side, d);
    return count;
}

/* Under a window they are compact, and follow one another along the first axis. Otherwise they are runs. */
CRUX_INLINE void block_at(PLAN plan, int side, int64_t index, struct attention_block *block) {
    whole_block(plan, side, block);
    if (plan->sees != SEES_NEAR) {
        block->first = (int)(index * plan->block);
        block->end = (int)clamped(block->first + plan->block, 0, block->end);
        return;
    }
    block->end = 1;
    for (int d = FIRST_MASKED; d < AXES; d++) {
        const int64_t along = blocks_along(plan, side, d);
        block->from[d] = (int)(index % along * plan->edge[d]);
        block->count[d] = (int)clamped(block->count[d] - block->from[d], 0, plan->edge[d]);
        block->end *= block->count[d];
        index /= along;
    }
}

/* The tokens of the other side that a block has to do with. They may be none. */
CRUX_INLINE void block_met(PLAN plan, int side, const struct attention_block *block, struct attention_block *met) {
    whole_block(plan, KEYS - side, met);
    if (plan->sees == SEES_EARLIER) {
        int at[AXES];
        token_at(block, side == QUERIES ? block->end - 1 : block->first, at);
        const int bound = tokens_before(plan, KEYS - side, token_place(plan, side, at) + (side == QUERIES));
        met->first = side == QUERIES ? 0 : bound;
        met->end = side == QUERIES ? bound : met->end;
    } else if (plan->sees == SEES_NEAR) {
        met->end = 1;
        for (int d = FIRST_MASKED; d < AXES; d++) {
            int high;
            if (side == QUERIES)
                keys_seen(plan, d, block->from[d], block->from[d] + block->count[d] - 1, &met->from[d], &high);
            else
                queries_seeing(plan, d, block->from[d], block->from[d] + block->count[d] - 1, &met->from[d], &high);
            met->count[d] = high - met->from[d];
            met->end *= met->count[d];
        }
    }
}

/* ---- Merging ---- */

/* Takes another output of the same queries into `out`, for item e of the samples, the tokens and the heads. */
CRUX_INLINE void merge_head(PLAN plan, int64_t e, CRUX_GLOBAL const float *other, CRUX_GLOBAL const float *other_sums,
                            CRUX_GLOBAL float *out, CRUX_GLOBAL float *sums) {
    struct attention_block all;
    whole_block(plan, QUERIES, &all);
    const int64_t head = e % plan->heads, batch = e / plan->heads / all.end, width = plan->value_width;
    int at[AXES];
    token_at(&all, (int)(e / plan->heads % all.end), at);
    other += token_offset(plan, AT_Q, at) + head_offset(plan, AT_Q, batch, head, width);
    other_sums += token_offset(plan, AT_K, at) + head_offset(plan, AT_K, batch, head, 2);
    out += token_offset(plan, AT_OUT, at) + head_offset(plan, AT_OUT, batch, head, width);
    sums += token_offset(plan, AT_SUMS, at) + head_offset(plan, AT_SUMS, batch, head, 2);
    const float sum = sums[plan->operand[AT_SUMS].channel], other_sum = other_sums[plan->operand[AT_K].channel];
    if (other_sum == 0) return;
    const float top = sum == 0 ? NO_MAXIMUM : sums[0], larger = top > other_sums[0] ? top : other_sums[0];
    const float share = sum * power_of_two(top - larger),
                other_share = other_sum * power_of_two(other_sums[0] - larger);
    sums[0] = larger;
    sums[plan->operand[AT_SUMS].channel] = share + other_share;
    for (int64_t c = 0; c < width; c++, out += plan->operand[AT_OUT].channel, other += plan->operand[AT_Q].channel)
        *out = (*out * share + *other * other_share) / (share + other_share);
}

#endif
