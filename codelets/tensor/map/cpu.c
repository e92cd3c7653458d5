/* SPDX-License-Identifier: BSD-3-Clause */
/* A formula on a core. Each step runs over a strip of elements that stays in the first cache, so the cost of
 * interpreting is spread over hundreds of them. A strip is a block of up to three dimensions: with 16 channels it spans
 * 32 cells, and an operand that varies only by channel is laid out for it once. */
#include "codelets/tensor/map/formula.h"

#include "codelets/tensor/maths.h"

#include <crux/codelet.h>

#include <string.h>

enum { STRIP = 512, CHUNK = 32, LEVELS = 3, HEAVY_FLOPS = 20 };

struct block {
    int64_t n[LEVELS];
};

/* An operand, at the present strip. */
struct place {
    void *memory;
    int64_t at, end, stride[MAP_DIMENSIONS];
    int kind;
    bool dense, even; /* Whether the elements of a strip are consecutive, or all the same one. */
    int64_t held_at;  /* The strip that its buffer has. */
    struct block held;
};

/* A strip spans the dimensions below `level`, and up to `take` along that one. */
struct walk {
    const struct map_task *task;
    int level;
    int64_t take, coordinate[MAP_DIMENSIONS];
    struct block block;
    int64_t size, chunks;
    struct place load[MAP_LOADS], output[MAP_OUTPUTS];
    int streams,
        fetched; /* The operands that stream through memory, and how many of them this strip has looked ahead in. */
    const struct place *stream[MAP_LOADS + MAP_OUTPUTS];
};

CRUX_INLINE int64_t size_of(struct block block) { return block.n[0] * block.n[1] * block.n[2]; }

CRUX_INLINE struct block block_of(const struct walk *walk, const struct place *place) {
    return place->dense ? (struct block){{walk->size, 1, 1}} : walk->block;
}

CRUX_INLINE bool holds(const struct place *place, const struct walk *walk) {
    return place->held_at == place->at && place->held.n[walk->level] >= walk->block.n[walk->level];
}

CRUX_INLINE void hold(struct place *place, const struct walk *walk) {
    place->held_at = place->at;
    place->held = walk->block;
}

/* A step that computes leaves memory idle, so each fetches the next strip of some operand, or else `idle`. */
CRUX_INLINE const float *look_ahead(struct walk *walk, const void *idle) {
    if (walk->fetched == walk->streams) return idle;
    const struct place *place = walk->stream[walk->fetched++];
    return (const float *)place->memory + place->at + walk->take * place->stride[walk->level];
}

CRUX_INLINE const float *fetch_chunk(const float *ahead) {
    __builtin_prefetch(ahead);
    __builtin_prefetch(ahead + CHUNK / 2);
    return ahead + CHUNK;
}

static void size_strip(struct walk *walk) {
    const int64_t left = walk->task->length[walk->level] - walk->coordinate[walk->level];
    walk->block.n[walk->level] = left < walk->take ? left : walk->take;
    walk->size = size_of(walk->block);
    walk->fetched = 0;
    walk->chunks = (walk->size + CHUNK - 1) / CHUNK;
}

static void shift(struct walk *walk, int d, int64_t by) {
    walk->coordinate[d] += by;
    for (int k = 0; k < walk->task->program.loads; k++) walk->load[k].at += by * walk->load[k].stride[d];
    for (int o = 0; o < walk->task->program.outputs; o++) walk->output[o].at += by * walk->output[o].stride[d];
}

static bool advance(struct walk *walk) {
    for (int d = walk->level; d < walk->task->dimensions; d++) {
        const int64_t by = d == walk->level ? walk->take : 1;
        const bool wraps = walk->coordinate[d] + by >= walk->task->length[d];
        shift(walk, d, wraps ? -walk->coordinate[d] : by);
        if (wraps) continue;
        size_strip(walk);
        return true;
    }
    return false;
}

static struct place place_of(const crux_task *task, const struct walk *walk, const struct map_operand *operand) {
    struct place place = {.at = operand->offset, .kind = (int)operand->kind};
    memcpy(place.stride, operand->stride, sizeof place.stride);
    if (place.kind <= MAP_INT64) {
        place.memory = task->operand[operand->buffer].data;
        place.end = task->operand[operand->buffer].rows;
    }
    place.dense = place.even = true;
    for (int64_t d = 0, size = 1; d < LEVELS; size *= walk->block.n[d++]) {
        place.dense &= (d > 0 && walk->block.n[d] == 1) || place.stride[d] == size;
        place.even &= (d > 0 && walk->block.n[d] == 1) || place.stride[d] == 0;
    }
    return place;
}

static void start_walk(const crux_task *task, struct walk *walk) {
    const struct map_task *t = walk->task;
    int64_t below = 1, unit = CHUNK;
    walk->block = (struct block){{1, 1, 1}};
    for (; walk->level + 1 < LEVELS && walk->level + 1 < t->dimensions; walk->level++) {
        if (below * t->length[walk->level] > STRIP) break;
        below *= walk->block.n[walk->level] = t->length[walk->level];
    }
    while (unit > 1 && below * (unit / 2) % CHUNK == 0) unit /= 2; /* So many rows make whole chunks. */
    walk->take = STRIP / below;
    if (walk->take > unit && walk->take < t->length[walk->level]) walk->take -= walk->take % unit;
    size_strip(walk);
    for (int k = 0; k < t->program.loads; k++) walk->load[k] = place_of(task, walk, &t->load[k]);
    for (int o = 0; o < t->program.outputs; o++) walk->output[o] = place_of(task, walk, &t->output[o]);
    for (int k = 0; k < t->program.loads + t->program.outputs; k++) {
        const struct place *place = k < t->program.loads ? &walk->load[k] : &walk->output[k - t->program.loads];
        if (place->dense && place->kind == MAP_FLOAT32) walk->stream[walk->streams++] = place;
    }
}

static void draw(const struct map_task *task, const struct place *place, struct block block, float *to) {
    const uint64_t seed = task->seed, stream = task->stream;
    int64_t index[STRIP], size = 0;
    for (int64_t k = 0; k < block.n[2]; k++)
        for (int64_t j = 0; j < block.n[1]; j++)
            for (int64_t i = 0; i < block.n[0]; i++)
                index[size++] = place->at + i * place->stride[0] + j * place->stride[1] + k * place->stride[2];
    if (place->kind == MAP_NORMAL)
        for (int64_t i = 0; i < size; i++) to[i] = (float)random_normal(seed, stream, index[i]);
    else
        for (int64_t i = 0; i < size; i++) to[i] = (float)random_uniform(seed, stream, index[i]);
}

/* ---- Folded outputs ---- */

static void clear(const struct map_task *task, const struct place *place, int64_t at, int64_t d, double value) {
    const int64_t stride = place->stride[d], length = stride ? task->length[d] : 1;
    for (int64_t i = 0; i < length; i++)
        if (d)
            clear(task, place, at + i * stride, d - 1, value);
        else
            ((double *)place->memory)[at + i * stride] = value;
}

/* NOLINTBEGIN(clang-analyzer-core.*): it cannot tell that a strip is held only once it has been written. */
CRUX_INLINE double fold_line(int fold, const double *line, int64_t n) {
    enum { LANES = 8 };
    double lane[LANES], total = map_neutral(fold);
    int64_t i = 0;
    if (n >= 2L * LANES) {
        for (; i < LANES; i++) lane[i] = line[i];
        for (; i + LANES <= n; i += LANES)
#pragma omp simd
            for (int k = 0; k < LANES; k++) lane[k] = map_folded(fold, lane[k], line[i + k]);
        for (int k = 0; k < LANES / 2; k++) total = map_folded(fold, total, map_folded(fold, lane[k], lane[k + 4]));
    }
    for (; i < n; i++) total = map_folded(fold, total, line[i]);
    return total;
}

CRUX_INLINE void flush_as(const struct place *place, int fold, const double *restrict sum) {
    const int64_t *n = place->held.n, *stride = place->stride;
    for (int64_t k = 0; k < n[2]; k++)
        for (int64_t j = 0; j < n[1]; j++, sum += n[0]) {
            double *restrict to = (double *)place->memory + place->held_at + j * stride[1] + k * stride[2];
            if (stride[0] == 0)
                *to = map_folded(fold, *to, fold_line(fold, sum, n[0]));
            else if (stride[0] == 1)
                for (int64_t i = 0; i < n[0]; i++) to[i] = map_folded(fold, to[i], sum[i]);
            else
                for (int64_t i = 0; i < n[0]; i++) to[i * stride[0]] = map_folded(fold, to[i * stride[0]], sum[i]);
        }
}

/* NOLINTEND(clang-analyzer-core.*) */

/* Folds the strip that is held, if there is one, into the output. */
static void flush(const struct place *place, int fold, const double *sum) {
    if (fold == MAP_SUM || fold == MAP_DOT) flush_as(place, MAP_SUM, sum);
    if (fold == MAP_AMAX) flush_as(place, MAP_AMAX, sum);
    if (fold == MAP_AMIN) flush_as(place, MAP_AMIN, sum);
}

/* ---- The interpreter, in both precisions ---- */

#define tensor_fabs fabsf
#define tensor_floor floorf
#define tensor_sqrt sqrtf
#define tensor_map_cdf tensor_cdf

#define NUMBER float
#define WIDE 0
#define FUNCTION(f) tensor_##f
#define NAMED(name) name##32
#include "codelets/tensor/map/strips.h"

#define NUMBER double
#define WIDE 1
#define FUNCTION(f) f
#define NAMED(name) name##64
#include "codelets/tensor/map/strips.h" /* NOLINT(readability-duplicate-include) */

CRUX_CPU_FUNCTION(tensor_map_cpu) {
    const struct map_args *args = task->args;
    const struct map_task *t = &args->task;
    struct walk walk = {.task = t};
    start_walk(task, &walk);
    for (int o = 0; o < t->program.outputs; o++) {
        const int fold = t->program.result[o].fold;
        if (fold != MAP_STORE && !(t->continues >> o & 1))
            clear(t, &walk.output[o], walk.output[o].at, t->dimensions - 1, map_neutral(fold));
    }
    if (!(t->wide ? run64(&walk) : run32(&walk))) crux_task_fail(task, CRUX_ERR_INPUT, "%s", args->complaint);
}
