/* SPDX-License-Identifier: BSD-3-Clause */
/* A radix sort from the least digit of the node on. Each pass is stable, so the points of a node stay in order. */
#include <crux/codelet.h>
#include <string.h>

enum { DIGIT_BITS = 10, DIGITS = 1 << DIGIT_BITS };

CRUX_CPU_FUNCTION(grid_sort_cpu) {
    const int64_t rows = task->operand[0].rows;
    const int32_t *first = &CRUX_VIEW_AT(int32_t, task->operand[0], 0, 0);
    int64_t *keys = &CRUX_VIEW_AT(int64_t, task->operand[1], 0, 0),
            *spare = crux_scratch(task, CRUX_INT64, rows, 1).data;
    int64_t used = 0;
    for (int64_t i = 0; i < rows; i++) used |= keys[i] = (int64_t)first[i] << 32 | i;
    for (int shift = 32; spare && shift < 64 && used >> shift; shift += DIGIT_BITS) {
        int64_t start[DIGITS + 1] = {0};
        memcpy(spare, keys, rows * sizeof *keys);
        for (int64_t i = 0; i < rows; i++) start[(spare[i] >> shift & (DIGITS - 1)) + 1]++;
        for (int digit = 0; digit < DIGITS; digit++) start[digit + 1] += start[digit];
        for (int64_t i = 0; i < rows; i++) keys[start[spare[i] >> shift & (DIGITS - 1)]++] = spare[i];
    }
}
