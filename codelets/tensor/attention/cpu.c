/* SPDX-License-Identifier: BSD-3-Clause */
/* Attention on a core, a head at a time. The keys of a column of blocks are packed in row-major order, so those that
 * one block of queries sees are a run of them. Queries lie along the vectors, and scores exist only for a panel of
 * them and a few keys. */
#include "codelets/tensor/attention/args.h"
#include "codelets/tensor/attention/softmax.h"

#include <limits.h>

#define BLOCK 64L                      /* Queries. Under a window, a block is one panel. */
#define RUN 96L                        /* Keys whose scores exist at a time. */
#define SCORE_ROW (BLOCK + CACHE_LINE) /* In the backward pass; it spreads a panel over the sets of the cache. */

/* The rows of one operand, for one head. */
struct rows {
    float *packed;   /* By token. */
    float *panels;   /* Of queries: by panel, then channel, then lane. */
    int64_t *offset; /* Of each token in the operand. */
    int64_t width, row;
};

struct work {
    const crux_task *task;
    const struct attention_plan *plan;
    bool backward;
    float scale;
    int64_t batch, head;
    struct rows of[ATTENTION_OPERANDS];
    struct place *place;
    float *scores, *gradients;
    int64_t queries, keys; /* Of the block, and of the column. */
    struct panel panel[BLOCK / PANEL];
};

/* ---- Packing ---- */

static float *head_of(const struct work *work, int operand) {
    return (float *)work->task->operand[operand].data +
           head_offset(work->plan, operand, work->batch, work->head, work->of[operand].width);
}

static void pack(const struct work *work, int operand, int64_t tokens, float factor) {
    const struct rows rows = work->of[operand];
    const int64_t step = work->plan->operand[operand].channel, even = step == 1 ? rows.width / LANES * LANES : 0;
    const float *head = head_of(work, operand);
    for (int64_t t = 0; t < tokens; t++) {
        const float *from = head + rows.offset[t], *ahead = head + rows.offset[smaller(t + 8, tokens - 1)];
        float *to = rows.packed + t * rows.row;
        for (int64_t c = 0; c < even; c += CACHE_LINE) __builtin_prefetch(ahead + c);
        for (int64_t c = 0; c < even; c += LANES) *(lanes *)(to + c) = factor * *(const lanes *)(from + c);
        if (rows.width % LANES) ((lanes *)to)[rows.width / LANES] = (lanes){0};
        for (int64_t c = even; c < rows.width; c++) to[c] = factor * from[c * step];
    }
}

static void unpack(const struct work *work, int operand, int64_t tokens, float factor, bool adds) {
    const struct rows rows = work->of[operand];
    const int64_t step = work->plan->operand[operand].channel, even = step == 1 ? rows.width / LANES * LANES : 0;
    float *head = head_of(work, operand);
    for (int64_t t = 0; t < tokens; t++) {
        const float *from = rows.packed + t * rows.row, *ahead = head + rows.offset[smaller(t + 8, tokens - 1)];
        float *to = head + rows.offset[t];
        for (int64_t c = 0; c < even; c += CACHE_LINE) __builtin_prefetch(ahead + c);
        for (int64_t c = 0; c < even; c += LANES)
            *(lanes *)(to + c) = factor * *(const lanes *)(from + c) + (adds ? *(lanes *)(to + c) : (lanes){0});
        for (int64_t c = even; c < rows.width; c++) to[c * step] = factor * from[c] + (adds ? to[c * step] : 0);
    }
}

static float *panel_of(const struct work *work, int operand, int64_t query) {
    return work->of[operand].panels + query * work->of[operand].width;
}

static void to_panels(const struct work *work, int operand) {
    const struct rows *rows = &work->of[operand];
    for (int64_t i = 0; i < work->queries; i += PANEL) {
        if (work->queries - i < PANEL) memset(panel_of(work, operand, i), 0, rows->width * PANEL * sizeof(float));
        transpose(smaller(PANEL, work->queries - i), rows->width, rows->packed + i * rows->row, rows->row,
                  panel_of(work, operand, i), PANEL);
    }
}

static void from_panels(const struct work *work, int operand) {
    const struct rows *rows = &work->of[operand];
    for (int64_t i = 0; i < work->queries; i += PANEL)
        transpose(rows->width, PANEL, panel_of(work, operand, i), PANEL, rows->packed + i * rows->row, rows->row);
}

static void scale_row(const struct rows *rows, int64_t token, float factor) {
    for (int64_t c = 0; c < rows->width; c += LANES) *(lanes *)(rows->packed + token * rows->row + c) *= factor;
}

/* ---- The three shapes of product, for the keys [j, j + keys) ---- */

/* scores[key][lane] = the keys' rows times the panel that starts at query i. */
static void score(const struct work *work, int of_keys, int64_t j, int64_t keys, int of_queries, int64_t i,
                  float *scores, int64_t row) {
    const struct rows *a = &work->of[of_keys];
    multiply(&(struct multiplication){keys, PANEL, a->width, a->packed + j * a->row, a->row, 1,
                                      panel_of(work, of_queries, i), 0, PANEL, scores, row, NULL, 0});
}

/* That panel += the keys' rows, weighted. */
static void add_to_queries(const struct work *work, int of_keys, int64_t j, int64_t keys, int of_queries, int64_t i,
                           const float *weights, int64_t row) {
    const struct rows *a = &work->of[of_keys];
    float *c = panel_of(work, of_queries, i);
    multiply(&(struct multiplication){a->width, PANEL, keys, a->packed + j * a->row, 1, a->row, weights, 0, row, c,
                                      PANEL, c, PANEL});
}

/* The keys' rows += the block's rows, weighted. */
static void add_to_keys(const struct work *work, int of_keys, int64_t j, int64_t keys, int of_queries,
                        const float *weights) {
    const struct rows *b = &work->of[of_queries];
    float *c = work->of[of_keys].packed + j * b->row;
    multiply(&(struct multiplication){keys, round_up(b->width, LANES), work->queries, weights, SCORE_ROW, 1, b->packed,
                                      PANEL, b->row, c, b->row, c, b->row});
}

/* ---- A block of queries ---- */

/* Notes where a side's tokens lie, and their intervals. */
static void locate(struct work *work, int side, const struct attention_block *block) {
    const struct attention_plan *plan = work->plan;
    const int count = block->end - block->first;
    for (int t = 0; t < count; t++) {
        int at[AXES];
        token_at(block, block->first + t, at);
        for (int o = 0; o < (work->backward ? ATTENTION_OPERANDS : AT_D_OUT); o++)
            if (attention_side_of(o) == side) work->of[o].offset[t] = token_offset(plan, o, at);
        if (plan->sees == SEES_ALL) continue;
        struct attention_intervals intervals;
        token_intervals(plan, side, block->first + t, at, &intervals);
        if (side == KEYS) memcpy(work->place[t].along, intervals.low, sizeof intervals.low);
        for (int m = 0; m < MASKED_AXES && side == QUERIES; m++) {
            work->panel[t / PANEL].low[m][t % PANEL] = intervals.low[m];
            work->panel[t / PANEL].high[m][t % PANEL] = intervals.high[m];
        }
    }
    *(side == KEYS ? &work->keys : &work->queries) = count;
}

static void start_block(struct work *work, const struct attention_block *block) {
    memset(work->panel, 0, (block->end - block->first + PANEL - 1) / PANEL * sizeof *work->panel);
    locate(work, QUERIES, block);
    for (int64_t i = 0; i < work->queries; i += PANEL) {
        struct panel *panel = &work->panel[i / PANEL];
        const int32_t *high = panel->high[MASKED_AXES - 1];
        panel->first_masked = work->plan->sees == SEES_ALL ? INT_MAX : work->plan->sees == SEES_NEAR ? 0 : high[0];
        panel->end = work->plan->sees == SEES_EARLIER ? high[smaller(PANEL, work->queries - i) - 1] : INT_MAX;
    }
    const float *sums = head_of(work, AT_SUMS);
    for (int64_t i = 0; i < work->queries; i++) {
        const float *pair = sums + work->of[AT_SUMS].offset[i], sum = pair[work->plan->operand[AT_SUMS].channel];
        work->panel[i / PANEL].sum[i % PANEL] = sum;
        work->panel[i / PANEL].top[i % PANEL] = sum == 0 ? NO_MAXIMUM : pair[0];
    }
    pack(work, AT_Q, work->queries, work->scale * LOG2_E);
    pack(work, AT_OUT, work->queries, 1);
    to_panels(work, AT_Q);
}

static void forward_block(struct work *work, int64_t first, int64_t end) {
    const struct rows *out = &work->of[AT_OUT];
    for (int64_t i = 0; i < work->queries; i++) scale_row(out, i, work->panel[i / PANEL].sum[i % PANEL]);
    to_panels(work, AT_OUT);
    for (int64_t j = first; j < end; j += RUN)
        for (int64_t i = 0; i < work->queries; i += PANEL) {
            struct panel *panel = &work->panel[i / PANEL];
            const int64_t keys = smaller(RUN, smaller(end, panel->end) - j);
            if (keys <= 0) continue;
            score(work, AT_K, j, keys, AT_Q, i, work->scores, PANEL);
            if (j + keys > panel->first_masked) mask_scores(panel, work->place + j, keys, work->scores, PANEL);
            raise_top(panel, work->scores, keys, panel_of(work, AT_OUT, i), out->width);
            weigh_scores(panel, work->scores, keys);
            add_to_queries(work, AT_V, j, keys, AT_OUT, i, work->scores, PANEL);
        }
    from_panels(work, AT_OUT);
    float *sums = head_of(work, AT_SUMS);
    for (int64_t i = 0; i < work->queries; i++) {
        float *pair = sums + work->of[AT_SUMS].offset[i];
        const float sum = work->panel[i / PANEL].sum[i % PANEL];
        pair[0] = sum == 0 ? 0 : work->panel[i / PANEL].top[i % PANEL];
        pair[work->plan->operand[AT_SUMS].channel] = sum;
        scale_row(out, i, sum == 0 ? 0 : 1 / sum);
    }
    unpack(work, AT_OUT, work->queries, 1, false);
}

/* The weights stay undivided: the gradient of the output is divided by their sum instead. */
static void backward_block(struct work *work, int64_t first, int64_t end) {
    const struct rows *out = &work->of[AT_OUT], *d_out = &work->of[AT_D_OUT];
    pack(work, AT_D_OUT, work->queries, 1);
    for (int64_t i = 0; i < work->queries; i++) {
        const float sum = work->panel[i / PANEL].sum[i % PANEL];
        scale_row(d_out, i, sum == 0 ? 0 : 1 / sum);
        lanes mean = {0};
        for (int64_t c = i * out->row; c < i * out->row + out->width; c += LANES)
            mean += *(const lanes *)(out->packed + c) * *(const lanes *)(d_out->packed + c);
        for (int l = 0; l < LANES; l++) work->panel[i / PANEL].mean[i % PANEL] += mean[l];
    }
    to_panels(work, AT_D_OUT);
    memset(work->of[AT_D_Q].panels, 0, round_up(work->queries, PANEL) * work->plan->width * sizeof(float));
    for (int64_t j = first; j < end; j += RUN) {
        const int64_t keys = smaller(RUN, end - j);
        for (int64_t i = 0; i < work->queries; i += PANEL) {
            const struct panel *panel = &work->panel[i / PANEL];
            float *scores = work->scores + i, *gradients = work->gradients + i;
            score(work, AT_K, j, keys, AT_Q, i, scores, SCORE_ROW);
            if (j + keys > panel->first_masked) mask_scores(panel, work->place + j, keys, scores, SCORE_ROW);
            score(work, AT_V, j, keys, AT_D_OUT, i, gradients, SCORE_ROW);
            weigh_gradients(panel, scores, gradients, keys, SCORE_ROW);
            add_to_queries(work, AT_K, j, keys, AT_D_Q, i, gradients, SCORE_ROW);
        }
        add_to_keys(work, AT_D_V, j, keys, AT_D_OUT, work->scores);
        add_to_keys(work, AT_D_K, j, keys, AT_Q, work->gradients);
    }
    from_panels(work, AT_D_Q);
    unpack(work, AT_D_Q, work->queries, work->scale, true);
}

/* ---- A column of blocks ---- */

static void attend_head(struct work *work, int64_t first_block, int64_t blocks, const struct attention_block *keys) {
    const struct attention_plan *plan = work->plan;
    pack(work, AT_K, work->keys, 1);
    pack(work, AT_V, work->keys, 1);
    for (int o = AT_D_K; o <= AT_D_V && work->backward; o++)
        memset(work->of[o].packed, 0, work->keys * work->of[o].row * sizeof(float));
    for (int64_t b = first_block; b < first_block + blocks; b++) {
        struct attention_block block, met;
        block_at(plan, QUERIES, b, &block);
        block_met(plan, QUERIES, &block, &met);
        if (met.end == 0) continue;
        const int64_t first = (met.from[plan->lead] - keys->from[plan->lead]) * (work->keys / keys->count[plan->lead]);
        start_block(work, &block);
        (work->backward ? backward_block : forward_block)(work, first, first + met.end);
    }
    if (!work->backward) return;
    unpack(work, AT_D_K, work->keys, LN_2, true); /* The packed queries have the scale over ln 2. */
    unpack(work, AT_D_V, work->keys, 1, true);
}

static void attend(struct work *work) {
    const struct attention_plan *plan = work->plan;
    const int64_t all = block_count(plan, QUERIES);
    const int64_t blocks = plan->sees == SEES_NEAR ? blocks_along(plan, QUERIES, (int)plan->lead) : all;
    for (int64_t first = 0; first < all; first += blocks) {
        struct attention_block column;
        whole_block(plan, QUERIES, &column);
        if (plan->sees == SEES_NEAR) block_at(plan, QUERIES, first, &column);
        column.count[plan->lead] = (int)plan->side[QUERIES].count[plan->lead];
        struct attention_block keys;
        block_met(plan, QUERIES, &column, &keys);
        locate(work, KEYS, &keys);
        for (work->batch = 0; work->batch < plan->batches && work->keys > 0; work->batch++)
            for (work->head = 0; work->head < plan->heads; work->head++) attend_head(work, first, blocks, &keys);
    }
}

/* Deals out the scratch space. With none, it only counts the floats. */
static int64_t deal_space(struct work *work, const struct attention_plan *plan, float *space) {
    const int64_t w = plan->width, wv = plan->value_width, width[] = {w, w, wv, wv, 2, wv, w, w, wv};
    int64_t used = 0;
    for (int o = 0; o < (work->backward ? ATTENTION_OPERANDS : AT_D_OUT); o++) {
        const bool of_keys = attention_side_of(o) == KEYS;
        const int64_t row = round_up(width[o], LANES) + (width[o] % (8 * CACHE_LINE) == 0 ? CACHE_LINE : 0);
        const int64_t tokens = of_keys ? round_up(plan->side[KEYS].tokens, CACHE_LINE) : BLOCK;
        const int64_t packed = used, panels = packed + tokens * row, offsets = panels + (of_keys ? 0 : BLOCK * row);
        if (space)
            work->of[o] = (struct rows){space + packed, space + panels, (void *)(space + offsets), width[o], row};
        used = offsets + tokens * (int64_t)(sizeof(int64_t) / sizeof(float));
    }
    if (space) {
        work->scores = space + used;
        work->gradients = work->scores + RUN * SCORE_ROW;
        work->place = (void *)(work->gradients + RUN * SCORE_ROW);
    }
    return used + 2 * RUN * SCORE_ROW + plan->side[KEYS].tokens * MASKED_AXES;
}

CRUX_CPU_FUNCTION(tensor_attention_cpu) {
    const struct attention_args *args = task->args;
    const crux_view *operand = task->operand;
    if (args->pass == MERGE) {
        for (int64_t e = 0; e < args->plan.batches * args->plan.side[QUERIES].tokens * args->plan.heads; e++)
            merge_head(&args->plan, e, operand[AT_Q].data, operand[AT_K].data, operand[AT_OUT].data,
                       operand[AT_SUMS].data);
        return;
    }
    struct work work = {.task = task, .backward = args->pass == BACKWARD, .scale = args->scale};
    float *space = aligned_scratch(task, deal_space(&work, &args->plan, NULL));
    if (!space) return;
    deal_space(&work, &args->plan, space);
    for (int64_t c = 0; c < attention_classes(args); c++) {
        const struct attention_plan plan = attention_class(args, c, args->plan.sees == SEES_NEAR ? PANEL : BLOCK);
        work.plan = &plan;
        attend(&work);
    }
}
