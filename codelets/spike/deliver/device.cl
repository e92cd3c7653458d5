/* SPDX-License-Identifier: BSD-3-Clause */
/* Delivery on a device: a warp a cursor, which reads its run coalesced and adds with integer atomics. */
#include "codelets/spike/cursor.h"

#define TEAMS (CRUX_GROUP_SIZE / SPIKE_TEAM)

/* A lane loads so many synapses before it looks at the first, or a long run would wait for memory at each. */
enum { AHEAD = 8 };

/* Delivers this lane's part of the run, and returns the first of its places in the row that is not due. */
CRUX_INLINE int64_t add_lane(struct spike_cursor cursor, CRUX_GLOBAL const struct spike_block *block,
                             CRUX_GLOBAL const uint32_t *row, CRUX_GLOBAL int64_t *input, uint64_t first, int lane) {
    const uint64_t limit = first + ((uint64_t)1 << block->slot_bits);
    const int64_t width = block->width, last = (int64_t)cursor.left - 1, common = spike_units(block, row);
    const bool weights_differ = width > 1 && !block->counts;
    CRUX_GLOBAL int64_t *slots = input + block->first_slot;
    for (int64_t k = lane;;) {
        uint32_t word[AHEAD], weight[AHEAD];
#pragma unroll
        for (int a = 0; a < AHEAD; a++) {
            const int64_t at = k + a * SPIKE_TEAM < last ? k + a * SPIKE_TEAM : last;
            word[a] = row[at * width];
            weight[a] = row[at * width + width - 1];
        }
#pragma unroll
        for (int a = 0; a < AHEAD; a++, k += SPIKE_TEAM) {
            if (k > last || word[a] >= limit) return k;
            if (word[a] < first) continue; /* Only a replayed spike is late. */
            const int64_t units = weights_differ ? spike_units_of_word(weight[a]) : common;
            CRUX_ATOMIC_ADD64(slots + (word[a] - first), (int64_t)((uint64_t)cursor.multiplicity * (uint64_t)units));
        }
    }
}

CRUX_KERNEL void deliver(int64_t step, CRUX_MATRIX(const int64_t, table), CRUX_MATRIX(const uint32_t, words),
                         CRUX_MATRIX(int64_t, pending), CRUX_MATRIX(int64_t, input)) {
    CRUX_GLOBAL const struct spike_block *blocks = (CRUX_GLOBAL const struct spike_block *)&CRUX_AT(table, 0, 0);
    CRUX_GLOBAL struct spike_cursor *cursors = (CRUX_GLOBAL struct spike_cursor *)&CRUX_AT(pending, PENDING_HEADER, 0);
    const int64_t count = (CRUX_AT(pending, PENDING_LENGTH, 0) - PENDING_HEADER) / SPIKE_CURSOR_WORDS;
    if (CRUX_GROUP_X == 0 && CRUX_ITEM == 0) CRUX_AT(pending, PENDING_FILED, 0) = 0;
    const int64_t turns = (count + TEAMS - 1) / TEAMS;
    CRUX_GROUP_FOR (turn, turns) {
        /* Neighbours are often due together, so they go to different groups. */
        const int64_t c = CRUX_ITEM / SPIKE_TEAM * turns + turn;
        struct spike_cursor cursor = {0, 0, 0, 0, 0, 0, 0};
        if (c < count) cursor = cursors[c];
        CRUX_GLOBAL_BARRIER(); /* All have read it before one of them moves it on. */
        if (cursor.left > 0 && spike_is_due(cursor.due, step)) {
            CRUX_GLOBAL const struct spike_block *block = blocks + cursor.block;
            CRUX_GLOBAL const uint32_t *row = &CRUX_AT(words, cursor.position, 0);
            const uint64_t first = spike_first_due_word(cursor, block->slot_bits, step);
            const int64_t stop = add_lane(cursor, block, row, &CRUX_AT(input, 0, 0), first, CRUX_ITEM % SPIKE_TEAM);
            /* One lane has stopped right at the end of the run. */
            if (stop == 0 ||
                (stop <= cursor.left && row[(stop - 1) * block->width] < first + ((uint64_t)1 << block->slot_bits))) {
                int64_t late = 0;
                while (late < stop && row[late * block->width] < first) late++;
                CRUX_ATOMIC_ADD64(&CRUX_AT(pending, PENDING_EVENTS, 0), (stop - late) * cursor.multiplicity);
                cursor.position += stop * block->width;
                cursor.left -= (uint32_t)stop;
                cursor.due = cursor.origin + (row[stop * block->width] >> block->slot_bits);
                cursors[c] = cursor;
            }
        }
    }
}

/* Appends to `kept` the cursors that have not ended. */
CRUX_KERNEL void sift(CRUX_MATRIX(const int64_t, pending), CRUX_MATRIX(int64_t, kept)) {
    CRUX_GLOBAL const struct spike_cursor *cursors =
        (CRUX_GLOBAL const struct spike_cursor *)&CRUX_AT(pending, PENDING_HEADER, 0);
    CRUX_GRID_FOR (c, (CRUX_AT(pending, PENDING_LENGTH, 0) - PENDING_HEADER) / SPIKE_CURSOR_WORDS) {
        const struct spike_cursor cursor = cursors[c];
        if (cursor.left == 0) continue;
        const int64_t at = CRUX_ATOMIC_ADD64(&CRUX_AT(kept, 0, 0), SPIKE_CURSOR_WORDS);
        *(CRUX_GLOBAL struct spike_cursor *)&CRUX_AT(kept, at, 0) = cursor;
    }
}
