/* SPDX-License-Identifier: BSD-3-Clause */
/* A formula on a device. All work items take the same steps, so interpreting makes none of them diverge.
 *
 * A launch serves the outputs that keep the same dimensions. An item takes one kept element, and every parts-th of the
 * elements that are folded into it. A second kernel joins the parts by a tree. */
#include "codelets/tensor/map/formula.h"

#define TASK CRUX_GLOBAL struct map_task

union number {
    float narrow;
    double wide;
};

#define map_cdf32(a) (erfc((a) * -0.70710678f) / 2)
#define CASE(name, word, operands, flops, value)                                                                       \
    case name:                                                                                                         \
        return value;

CRUX_INLINE double operate64(int operation, double a, double b, double c) {
    switch (operation) { MAP_OPERATIONS(CASE, MAP_AS_IT_IS) }
    return 0;
}

#undef map_cdf
#define map_cdf map_cdf32
CRUX_INLINE float operate32(int operation, float a, float b, float c) {
    switch (operation) { MAP_OPERATIONS(CASE, MAP_AS_IT_IS) }
    return 0;
}

/* Sets the coordinates along some dimensions from an element's number among them. */
CRUX_INLINE void locate(const TASK *task, int64_t dimensions, int64_t e, int64_t *coordinate) {
    for (int d = 0; dimensions; d++, dimensions >>= 1) {
        if (!(dimensions & 1)) continue;
        const int64_t rest = dimensions == 1 ? 0 : e / task->length[d];
        coordinate[d] = e - rest * task->length[d];
        e = rest;
    }
}

CRUX_INLINE int64_t place_of(const TASK *task, const CRUX_GLOBAL struct map_operand *operand,
                             const int64_t *coordinate) {
    int64_t at = operand->offset;
    for (int d = 0; d < task->dimensions; d++) at += coordinate[d] * operand->stride[d];
    return at;
}

CRUX_INLINE union number load(const TASK *task, int64_t kind, const CRUX_GLOBAL float *memory, int64_t at) {
    union number x;
    x.wide = 0;
    if (kind == MAP_FLOAT64) {
        x.wide = ((const CRUX_GLOBAL double *)memory)[at];
    } else if (kind == MAP_INT64 || kind == MAP_INDEX) {
        const int64_t whole = kind == MAP_INDEX ? at : ((const CRUX_GLOBAL int64_t *)memory)[at];
        if (task->wide)
            x.wide = (double)whole;
        else
            x.narrow = (float)whole;
    } else {
        x.narrow = kind == MAP_FLOAT32   ? memory[at]
                   : kind == MAP_UNIFORM ? random_uniform(task->seed, task->stream, at)
                                         : random_normal(task->seed, task->stream, at);
        if (task->wide) x.wide = x.narrow;
    }
    return x;
}

CRUX_INLINE double widened(const TASK *task, union number x) { return task->wide ? x.wide : x.narrow; }

CRUX_INLINE void interpret(TASK *task, CRUX_GLOBAL float **buffer, const int64_t *coordinate, union number *r) {
    for (int s = 0; s < task->program.steps; s++) {
        const struct map_step step = task->program.step[s];
        if (step.operation == MAP_LOAD) {
            const CRUX_GLOBAL struct map_operand *operand = &task->load[step.a];
            r[step.to] = load(task, operand->kind, buffer[operand->buffer], place_of(task, operand, coordinate));
        } else if (step.operation == MAP_CONSTANT) {
            if (task->wide)
                r[step.to].wide = task->program.number[step.a];
            else
                r[step.to].narrow = (float)task->program.number[step.a];
        } else if (step.operation == MAP_REQUIRE) {
            if (widened(task, r[step.a]) == 0) CRUX_ATOMIC_ADD32(&task->broken, 1);
        } else if (task->wide) {
            r[step.to].wide = operate64(step.operation, r[step.a].wide, r[step.b].wide, r[step.c].wide);
        } else {
            r[step.to].narrow = operate32(step.operation, r[step.a].narrow, r[step.b].narrow, r[step.c].narrow);
        }
    }
}

CRUX_INLINE void store(const TASK *task, int64_t kind, CRUX_GLOBAL float *memory, int64_t at, union number x) {
    if (kind == MAP_FLOAT32)
        memory[at] = task->wide ? (float)x.wide : x.narrow;
    else if (kind == MAP_FLOAT64)
        ((CRUX_GLOBAL double *)memory)[at] = x.wide;
    else
        ((CRUX_GLOBAL int64_t *)memory)[at] = map_integer(x.wide);
}

CRUX_INLINE void deliver(const TASK *task, int o, CRUX_GLOBAL double *memory, const int64_t *coordinate, double total) {
    CRUX_GLOBAL double *to = memory + place_of(task, &task->output[o], coordinate);
    *to = task->continues >> o & 1 ? map_folded(task->program.result[o].fold, *to, total) : total;
}

/* The offsets of the operands' views are in the task. Column o of `part` has `parts` totals for each kept element. */
CRUX_KERNEL void map(int64_t outputs, int64_t kept, int64_t kept_size, int64_t folded_size, int64_t parts,
                     CRUX_MATRIX(int64_t, table), CRUX_MATRIX(double, part), CRUX_MATRIX(float, m0),
                     CRUX_MATRIX(float, m1), CRUX_MATRIX(float, m2), CRUX_MATRIX(float, m3), CRUX_MATRIX(float, m4),
                     CRUX_MATRIX(float, m5), CRUX_MATRIX(float, m6), CRUX_MATRIX(float, m7), CRUX_MATRIX(float, m8),
                     CRUX_MATRIX(float, m9), CRUX_MATRIX(float, m10), CRUX_MATRIX(float, m11)) {
    TASK *task = (TASK *)&CRUX_AT(table, 0, 0);
    CRUX_GLOBAL float *buffer[] = {m0, m1, m2, m3, m4, m5, m6, m7, m8, m9, m10, m11};
    const int64_t folded = (((int64_t)1 << task->dimensions) - 1) & ~kept;
    CRUX_GRID_FOR (item, kept_size * parts) {
        /* Neighbouring items take neighbours along the fastest dimension. */
        const int64_t k = parts == 1 ? item : kept & 1 ? item % kept_size : item / parts;
        const int64_t p = parts == 1 ? 0 : kept & 1 ? item / kept_size : item % parts;
        int64_t coordinate[MAP_DIMENSIONS];
        union number r[MAP_REGISTERS];
        double total[MAP_OUTPUTS];
        for (int o = 0; o < task->program.outputs; o++) total[o] = map_neutral(task->program.result[o].fold);
        locate(task, kept, k, coordinate);
        for (int64_t e = p; e < folded_size; e += parts) {
            locate(task, folded, e, coordinate);
            interpret(task, buffer, coordinate, r);
            for (int o = 0; o < task->program.outputs; o++) {
                if (!(outputs >> o & 1)) continue;
                const struct map_result result = task->program.result[o];
                const CRUX_GLOBAL struct map_operand *to = &task->output[o];
                if (result.fold == MAP_STORE)
                    store(task, to->kind, buffer[to->buffer], place_of(task, to, coordinate), r[result.a]);
                else
                    total[o] = map_folded(result.fold, total[o],
                                          widened(task, r[result.a]) *
                                              (result.fold == MAP_DOT ? widened(task, r[result.b]) : 1));
            }
        }
        for (int o = 0; o < task->program.outputs; o++) {
            if (!(outputs >> o & 1) || task->program.result[o].fold == MAP_STORE) continue;
            if (parts > 1)
                CRUX_AT(part, k * parts + p, o) = total[o];
            else
                deliver(task, o, (CRUX_GLOBAL double *)buffer[task->output[o].buffer], coordinate, total[o]);
        }
    }
}

/* A team of `lanes` items, a power of two, joins the parts of one kept element of output o. */
CRUX_KERNEL void join(int64_t o, int64_t kept, int64_t kept_size, int64_t parts, int64_t lanes,
                      CRUX_MATRIX(const int64_t, table), CRUX_MATRIX(const double, part), CRUX_MATRIX(double, to)) {
    CRUX_SHARED double work[CRUX_GROUP_SIZE];
    const TASK *task = (const TASK *)&CRUX_AT(table, 0, 0);
    const int fold = task->program.result[o].fold, lane = CRUX_ITEM % (int)lanes;
    const int64_t k = (CRUX_GROUP_X * CRUX_GROUP_SIZE + CRUX_ITEM) / lanes;
    double total = map_neutral(fold);
    for (int64_t p = lane; k < kept_size && p < parts; p += lanes)
        total = map_folded(fold, total, CRUX_AT(part, k * parts + p, o));
    work[CRUX_ITEM] = total;
    for (int reach = CRUX_GROUP_SIZE / 2; reach > 0; reach /= 2) {
        CRUX_BARRIER();
        if (reach < lanes && lane < reach) work[CRUX_ITEM] = map_folded(fold, work[CRUX_ITEM], work[CRUX_ITEM + reach]);
    }
    if (lane == 0 && k < kept_size) {
        int64_t coordinate[MAP_DIMENSIONS] = {0};
        locate(task, kept, k, coordinate);
        deliver(task, (int)o, to, coordinate, work[CRUX_ITEM]);
    }
}
