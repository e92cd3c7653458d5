/* SPDX-License-Identifier: BSD-3-Clause */
/* A formula on a device. All work items take the same steps, so interpreting makes none of them diverge, and a step
 * serves a quad of neighbours along the fastest dimension. Sizes count that dimension in quads.
 *
 * A launch serves the outputs that keep the same dimensions. An item takes one kept quad, and every parts-th of those
 * that are folded into it. A second kernel joins the parts by a tree. `wide` is a constant of each kernel. */
#include "codelets/tensor/map/formula.h"
#include "codelets/tensor/quads.h"

#define TASK CRUX_GLOBAL struct map_task
#define OPERAND CRUX_GLOBAL const struct map_operand

union quad {
    float narrow[QUAD];
    double wide[QUAD];
};

/* A GPU cannot index its own registers, so the first of a program's are in shared memory, if they are float32. */
enum { SHARED_REGISTERS = 7, BUFFERS = 12 };

struct shared {
    float4 near[SHARED_REGISTERS][CRUX_GROUP_SIZE];
    CRUX_GLOBAL float *buffer[BUFFERS];
};

/* Where an item is. Its quad has `count` elements, and the rest repeat the first. */
struct place {
    uint32_t coordinate[MAP_DIMENSIONS];
    int count;
};

CRUX_INLINE void get(bool wide, CRUX_LOCAL const struct shared *shared, const union quad *far, int r, union quad *x) {
    if (wide)
        UNROLLED_FOR (i, QUAD) x->wide[i] = far[r].wide[i];
    else if (r < SHARED_REGISTERS)
        quad_unpack(shared->near[r][CRUX_ITEM], x->narrow);
    else
        UNROLLED_FOR (i, QUAD) x->narrow[i] = far[r].narrow[i];
}

CRUX_INLINE void put(bool wide, CRUX_LOCAL struct shared *shared, union quad *far, int r, const union quad *x) {
    if (wide)
        UNROLLED_FOR (i, QUAD) far[r].wide[i] = x->wide[i];
    else if (r < SHARED_REGISTERS)
        shared->near[r][CRUX_ITEM] = quad_pack(x->narrow);
    else
        UNROLLED_FOR (i, QUAD) far[r].narrow[i] = x->narrow[i];
}

#define ELEMENT(x, i) (wide ? (x).wide[i] : (double)(x).narrow[i])
#define SET_ELEMENT(x, i, value) (wide ? (void)((x).wide[i] = (double)(value)) : (void)((x).narrow[i] = (float)(value)))

/* ---- Operations ---- */

#define HAS_SECOND(name, word, operands, flops, value) | ((operands) > 1) << (name)
#define HAS_THIRD(name, word, operands, flops, value) | ((operands) > 2) << (name)
enum { WITH_SECOND = 0 MAP_OPERATIONS(HAS_SECOND, ), WITH_THIRD = 0 MAP_OPERATIONS(HAS_THIRD, ) };

/* x = the operation on x, y and z. */
#define CASE(name, word, operands, flops, value)                                                                       \
    case name:                                                                                                         \
        UNROLLED_FOR (i, QUAD) {                                                                                       \
            const number a = x[i], b = y[i], c = z[i];                                                                 \
            (void)b, (void)c;                                                                                          \
            x[i] = value;                                                                                              \
        }                                                                                                              \
        break;

CRUX_INLINE void operate64(int operation, double *x, const double *y, const double *z) {
    typedef double number;
    switch (operation) { MAP_OPERATIONS(CASE, MAP_AS_IT_IS) }
}

#undef map_cdf
#define map_cdf(a) (erfc((a) * -0.70710678f) / 2)
CRUX_INLINE void operate32(int operation, float *x, const float *y, const float *z) {
    typedef float number;
    switch (operation) { MAP_OPERATIONS(CASE, MAP_AS_IT_IS) }
}

/* ---- Memory ---- */

/* Sets the coordinates along some dimensions from a quad's number among them. */
CRUX_INLINE void locate(const TASK *task, int dimensions, int64_t e, struct place *place) {
    UNROLLED_FOR (d, MAP_DIMENSIONS) {
        if (dimensions >> d == 0) break;
        if (!(dimensions >> d & 1)) continue;
        const uint32_t length = d ? (uint32_t)task->length[d] : ((uint32_t)task->length[0] + QUAD - 1) / QUAD;
        const uint64_t rest = dimensions >> d == 1 ? 0 : (uint64_t)e / length;
        place->coordinate[d] = ((uint32_t)e - (uint32_t)rest * length) * (d ? 1 : QUAD);
        e = (int64_t)rest;
    }
    place->count = (int)min((uint32_t)task->length[0] - place->coordinate[0], (uint32_t)QUAD);
}

CRUX_INLINE int64_t offset_of(OPERAND *operand, int dimensions, const struct place *place) {
    int64_t at = operand->offset;
    UNROLLED_FOR (d, MAP_DIMENSIONS) {
        if (d == dimensions) break;
        at += place->coordinate[d] * operand->stride[d];
    }
    return at;
}

CRUX_INLINE void load(bool wide, const TASK *task, OPERAND *operand, CRUX_GLOBAL const float *memory, int64_t first,
                      int count, union quad *x) {
    const int kind = (int)operand->kind;
    const int64_t step = operand->stride[0];
    if (kind == MAP_FLOAT32) {
        float value[QUAD];
        quad_read(memory + first, step, count, value);
        UNROLLED_FOR (i, QUAD) SET_ELEMENT(*x, i, value[i]);
        return;
    }
    UNROLLED_FOR (i, QUAD) {
        const int64_t at = first + (i < count ? i * step : 0);
        if (wide && kind == MAP_FLOAT64)
            x->wide[i] = ((CRUX_GLOBAL const double *)memory)[at];
        else if (kind <= MAP_INDEX)
            SET_ELEMENT(*x, i, kind == MAP_INDEX ? at : ((CRUX_GLOBAL const int64_t *)memory)[at]);
        else
            SET_ELEMENT(*x, i,
                        kind == MAP_UNIFORM ? random_uniform(task->seed, task->stream, at)
                                            : random_normal(task->seed, task->stream, at));
    }
}

CRUX_INLINE void store(bool wide, OPERAND *operand, CRUX_GLOBAL float *memory, int64_t first, int count,
                       const union quad *x) {
    if (!wide) {
        quad_write(memory + first, operand->stride[0], count, x->narrow);
        return;
    }
    UNROLLED_FOR (i, QUAD) {
        const int64_t at = first + i * operand->stride[0];
        if (i >= count) break;
        if (operand->kind == MAP_FLOAT32)
            memory[at] = (float)x->wide[i];
        else if (operand->kind == MAP_FLOAT64)
            ((CRUX_GLOBAL double *)memory)[at] = x->wide[i];
        else
            ((CRUX_GLOBAL int64_t *)memory)[at] = map_integer(x->wide[i]);
    }
}

/* Writes the total of element i of a quad. */
CRUX_INLINE void deliver(const TASK *task, int o, CRUX_GLOBAL double *memory, const struct place *place, int i,
                         double total) {
    OPERAND *output = &task->output[o];
    CRUX_GLOBAL double *to = memory + offset_of(output, (int)task->dimensions, place) + i * output->stride[0];
    *to = task->continues >> o & 1 ? map_folded(task->program.result[o].fold, *to, total) : total;
}

/* ---- Programs ---- */

CRUX_INLINE void interpret(bool wide, TASK *task, CRUX_LOCAL struct shared *shared, union quad *far,
                           const struct place *place) {
    const int dimensions = (int)task->dimensions, steps = task->program.steps;
    for (int s = 0; s < steps; s++) {
        const struct map_step step = task->program.step[s];
        union quad x, y = {{0}}, z = {{0}};
        if (step.operation == MAP_LOAD) {
            OPERAND *from = &task->load[step.a];
            load(wide, task, from, shared->buffer[from->buffer], offset_of(from, dimensions, place), place->count, &x);
        } else if (step.operation == MAP_CONSTANT) {
            UNROLLED_FOR (i, QUAD) SET_ELEMENT(x, i, task->program.number[step.a]);
        } else {
            get(wide, shared, far, step.a, &x);
            if (step.operation == MAP_REQUIRE) {
                UNROLLED_FOR (i, QUAD)
                    if (ELEMENT(x, i) == 0) CRUX_ATOMIC_ADD32(&task->broken, 1);
                continue;
            }
            if (WITH_SECOND >> step.operation & 1) get(wide, shared, far, step.b, &y);
            if (WITH_THIRD >> step.operation & 1) get(wide, shared, far, step.c, &z);
            if (wide)
                operate64(step.operation, x.wide, y.wide, z.wide);
            else
                operate32(step.operation, x.narrow, y.narrow, z.narrow);
        }
        put(wide, shared, far, step.to, &x);
    }
}

/* Stores the quad of an output, or takes it into its totals. */
CRUX_INLINE void take_output(bool wide, const TASK *task, int o, CRUX_LOCAL const struct shared *shared,
                             const union quad *far, const struct place *place, double *total) {
    const struct map_result result = task->program.result[o];
    OPERAND *to = &task->output[o];
    union quad x, y;
    get(wide, shared, far, result.a, &x);
    if (result.fold == MAP_STORE) {
        store(wide, to, shared->buffer[to->buffer], offset_of(to, (int)task->dimensions, place), place->count, &x);
    } else if (result.fold == MAP_DOT) {
        get(wide, shared, far, result.b, &y);
        UNROLLED_FOR (i, QUAD) total[i] += i < place->count ? ELEMENT(x, i) * ELEMENT(y, i) : 0;
    } else if (result.fold == MAP_SUM) {
        UNROLLED_FOR (i, QUAD) total[i] += i < place->count ? ELEMENT(x, i) : 0;
    } else {
        UNROLLED_FOR (i, QUAD) total[i] = map_folded(result.fold, total[i], ELEMENT(x, i));
    }
}

/* Column o of `part` has `parts` totals for each kept element, in whole quads. */
CRUX_INLINE void run(bool wide, TASK *task, CRUX_LOCAL struct shared *shared, int outputs, int folds, int kept,
                     int64_t kept_size, int64_t folded_size, int64_t parts, CRUX_MATRIX(double, part)) {
    const int folded = ((1 << task->dimensions) - 1) & ~kept;
    CRUX_GRID_FOR (item, kept_size * parts) {
        /* Neighbouring items take neighbours along the fastest dimension. */
        const int64_t k = parts == 1 ? item : kept & 1 ? item % kept_size : item / parts;
        const int64_t p = parts == 1 ? 0 : kept & 1 ? item / kept_size : item % parts;
        struct place place = {{0}};
        union quad far[MAP_REGISTERS];
        double total[MAP_OUTPUTS][QUAD];
        for (int o = 0; folds >> o; o++)
            UNROLLED_FOR (i, QUAD) total[o][i] = map_neutral(task->program.result[o].fold);
        locate(task, kept, k, &place);
        for (int64_t e = p; e < folded_size; e += parts) {
            locate(task, folded, e, &place);
            interpret(wide, task, shared, far, &place);
            for (int o = 0; outputs >> o; o++)
                if (outputs >> o & 1) take_output(wide, task, o, shared, far, &place, total[o]);
        }
        for (int o = 0; folds >> o; o++) {
            if (!(folds >> o & 1)) continue;
            for (int i = 1; i < QUAD && !(kept & 1); i++)
                total[o][0] = map_folded(task->program.result[o].fold, total[o][0], total[o][i]);
            for (int i = 0; i < (kept & 1 ? place.count : 1); i++)
                if (parts > 1)
                    CRUX_AT(part, (kept & 1 ? k * QUAD + i : k) * parts + p, o) = total[o][i];
                else
                    deliver(task, o, (CRUX_GLOBAL double *)shared->buffer[task->output[o].buffer], &place, i,
                            total[o][i]);
        }
    }
}

/* The offsets of the operands' views are in the task. `folds` are those of the `outputs` that are not stored. */
#define MAP_PARAMETERS                                                                                                 \
    int64_t outputs, int64_t folds, int64_t kept, int64_t kept_size, int64_t folded_size, int64_t parts,               \
        CRUX_MATRIX(int64_t, table), CRUX_MATRIX(double, part), CRUX_MATRIX(float, m0), CRUX_MATRIX(float, m1),        \
        CRUX_MATRIX(float, m2), CRUX_MATRIX(float, m3), CRUX_MATRIX(float, m4), CRUX_MATRIX(float, m5),                \
        CRUX_MATRIX(float, m6), CRUX_MATRIX(float, m7), CRUX_MATRIX(float, m8), CRUX_MATRIX(float, m9),                \
        CRUX_MATRIX(float, m10), CRUX_MATRIX(float, m11)
#define MAP_BODY(wide)                                                                                                 \
    CRUX_SHARED struct shared shared;                                                                                  \
    CRUX_GLOBAL float *const buffer[BUFFERS] = {m0, m1, m2, m3, m4, m5, m6, m7, m8, m9, m10, m11};                     \
    if (CRUX_ITEM == 0)                                                                                                \
        UNROLLED_FOR (b, BUFFERS) shared.buffer[b] = buffer[b];                                                        \
    CRUX_BARRIER();                                                                                                    \
    run(wide, (TASK *)&CRUX_AT(table, 0, 0), &shared, (int)outputs, (int)folds, (int)kept, kept_size, folded_size,     \
        parts, part, part_offset, part_ld)

KERNEL_FOR_4_GROUPS void map32(MAP_PARAMETERS) { MAP_BODY(false); }
KERNEL_FOR_2_GROUPS void map64(MAP_PARAMETERS) { MAP_BODY(true); }

/* A team of `lanes` items, a power of two, joins the parts of one of the `count` kept elements of output o. */
CRUX_KERNEL void join(int64_t o, int64_t kept, int64_t count, int64_t parts, int64_t lanes,
                      CRUX_MATRIX(const int64_t, table), CRUX_MATRIX(const double, part), CRUX_MATRIX(double, to)) {
    CRUX_SHARED double work[CRUX_GROUP_SIZE];
    const TASK *task = (const TASK *)&CRUX_AT(table, 0, 0);
    const int fold = task->program.result[o].fold, lane = CRUX_ITEM % (int)lanes;
    const int64_t k = (CRUX_GROUP_X * CRUX_GROUP_SIZE + CRUX_ITEM) / lanes;
    const int i = kept & 1 ? (int)(k % QUAD) : 0;
    struct place place = {{0}};
    locate(task, (int)kept, kept & 1 ? k / QUAD : k, &place);
    const bool exists = k < count && i < place.count;
    double total = map_neutral(fold);
    for (int64_t p = lane; p < (exists ? parts : 0); p += lanes)
        total = map_folded(fold, total, CRUX_AT(part, k * parts + p, o));
    work[CRUX_ITEM] = total;
    for (int reach = CRUX_GROUP_SIZE / 2; reach > 0; reach /= 2) {
        CRUX_BARRIER();
        if (reach < lanes && lane < reach) work[CRUX_ITEM] = map_folded(fold, work[CRUX_ITEM], work[CRUX_ITEM + reach]);
    }
    if (lane == 0 && exists) deliver(task, (int)o, to, &place, i, work[CRUX_ITEM]);
}
