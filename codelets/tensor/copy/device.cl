/* SPDX-License-Identifier: BSD-3-Clause */
/* One move a launch. Neighbouring items write neighbouring elements; a transposition goes through shared memory, so
 * that they also read neighbours. */
#include "codelets/tensor/copy/formula.h"

#define EDGE 32

/* Moves two places to element `e` of the dimensions from `first` on. A GPU divides far more quickly in 32 bits. */
CRUX_INLINE void locate(CRUX_GLOBAL const int64_t *move, int first, int64_t e, int64_t *from, int64_t *to) {
    const int last = (int)move[MOVE_DIMENSIONS] - 1;
    for (int d = first; d <= last; d++) {
        const int64_t length = move[MOVE_LENGTH + d];
        const int64_t rest = d == last                 ? 0
                             : (e | length) >> 32 == 0 ? (int64_t)((uint32_t)e / (uint32_t)length)
                                                       : e / length;
        *from += (e - rest * length) * move[MOVE_FROM_STRIDE + d];
        *to += (e - rest * length) * move[MOVE_TO_STRIDE + d];
        e = rest;
    }
}

#define SOURCE(type) ((CRUX_GLOBAL const type *)from)[from_at]
#define STORE(type, value)                                                                                             \
    do {                                                                                                               \
        CRUX_GLOBAL type *place = (CRUX_GLOBAL type *)to + to_at;                                                      \
        *place = adds ? *place + (type)(value) : (type)(value);                                                        \
    } while (0)
#ifdef CRUX_HAS_DOUBLE
#define STORE_DOUBLE(value) STORE(double, value)
#else
#define STORE_DOUBLE(value) /* Such a task is never given to such a device. */
#endif
#define STORE_AS(value, integer)                                                                                       \
    do {                                                                                                               \
        if (to_type == COPY_FLOAT32) STORE(float, value);                                                              \
        if (to_type == COPY_INT64) STORE(uint64_t, integer);                                                           \
        if (to_type == COPY_INT32) STORE(uint32_t, copy_to_int32(integer));                                            \
        if (to_type == COPY_FLOAT64) STORE_DOUBLE(value);                                                              \
    } while (0)

CRUX_KERNEL void tensor_move(int64_t count, int64_t from_type, int64_t to_type, CRUX_MATRIX(const int64_t, table),
                             CRUX_MATRIX(const uint32_t, from), CRUX_MATRIX(uint32_t, to)) {
    CRUX_GLOBAL const int64_t *move = &CRUX_AT(table, 0, 0);
    const int adds = (int)move[MOVE_ADDS], zeros = move[MOVE_OPERAND] == 0;
    CRUX_GRID_FOR (e, count) {
        int64_t from_at = from_offset + move[MOVE_FROM_OFFSET], to_at = to_offset + move[MOVE_TO_OFFSET];
        locate(move, 0, e, &from_at, &to_at);
        if (zeros || from_type >= COPY_INT64) {
            const int64_t value = zeros ? 0 : from_type == COPY_INT64 ? SOURCE(int64_t) : SOURCE(int32_t);
            STORE_AS(value, value);
        } else if (from_type == COPY_FLOAT32) {
            const float value = SOURCE(float);
            STORE_AS(value, COPY_TO_INT64(value));
        } else {
#ifdef CRUX_HAS_DOUBLE
            const double value = SOURCE(double);
            STORE_AS(value, COPY_TO_INT64(value));
#endif
        }
    }
}

CRUX_KERNEL void tensor_transpose(int64_t squares, CRUX_MATRIX(const int64_t, table), CRUX_MATRIX(const float, from),
                                  CRUX_MATRIX(float, to)) {
    CRUX_SHARED float square[EDGE][EDGE + 1];
    CRUX_GLOBAL const int64_t *move = &CRUX_AT(table, 0, 0);
    const int64_t rows = move[MOVE_LENGTH], columns = move[MOVE_LENGTH + 1];
    const int64_t down = (rows + EDGE - 1) / EDGE, across = (columns + EDGE - 1) / EDGE;
    const int lane = CRUX_ITEM % EDGE;
    CRUX_GROUP_FOR (s, squares) {
        const int64_t i = s % down * EDGE, j = s / down % across * EDGE;
        int64_t from_at = move[MOVE_FROM_OFFSET] + i * move[MOVE_FROM_STRIDE] + (j + lane) * move[MOVE_FROM_STRIDE + 1];
        int64_t to_at = move[MOVE_TO_OFFSET] + (i + lane) * move[MOVE_TO_STRIDE] + j * move[MOVE_TO_STRIDE + 1];
        locate(move, 2, s / down / across, &from_at, &to_at);
        for (int k = CRUX_ITEM / EDGE; k < EDGE; k += CRUX_GROUP_SIZE / EDGE)
            if (i + k < rows && j + lane < columns)
                square[k][lane] = CRUX_AT(from, from_at + k * move[MOVE_FROM_STRIDE], 0);
        CRUX_BARRIER();
        for (int k = CRUX_ITEM / EDGE; k < EDGE; k += CRUX_GROUP_SIZE / EDGE)
            if (i + lane < rows && j + k < columns) {
                CRUX_GLOBAL float *place = &CRUX_AT(to, to_at + k * move[MOVE_TO_STRIDE + 1], 0);
                *place = move[MOVE_ADDS] ? *place + square[lane][k] : square[lane][k];
            }
        CRUX_BARRIER();
    }
}
