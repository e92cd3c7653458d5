/* SPDX-License-Identifier: BSD-3-Clause */
/* The nearest points: a work group a query, and a warp a box. A point's rank is its key followed by its index. Each
 * pass over the boxes within reach counts the next byte of the ranks, until it is known which are the least. */
#include "codelets/gp/nearest/formula.h"

enum { WARP = 32, LAST_SHIFT = -8 };

CRUX_KERNEL void nearest(int64_t rows, int64_t width, int64_t count, int64_t tests, CRUX_MATRIX(const real, points),
                         CRUX_MATRIX(const real, boxes), CRUX_MATRIX(const real, queries),
                         CRUX_MATRIX(int32_t, lists)) {
    CRUX_SHARED int32_t tally[CRUX_GROUP_SIZE], found[NEAREST_BOX], bound, wanted, taken;
    CRUX_SHARED int64_t limit; /* The leading bytes of the last neighbour's rank; once none is wanted, all of it. */
    CRUX_GROUP_FOR (q, tests) {
        int32_t least = 0x7FFFFFFF;
        CRUX_LOCAL_FOR (b, nearest_full_boxes(rows, count)) {
            real reach = 0;
            for (int64_t k = 0; k < width; k++)
                reach += nearest_reach(CRUX_AT(queries, q, k), CRUX_AT(boxes, b, k), CRUX_AT(boxes, b, width + k));
            least = nearest_key(reach) < least ? nearest_key(reach) : least;
        }
        tally[CRUX_ITEM] = least;
        CRUX_BARRIER();
        if (CRUX_ITEM == 0) {
            for (int i = 1; i < CRUX_GROUP_SIZE; i++) least = tally[i] < least ? tally[i] : least;
            bound = least, wanted = (int32_t)count, taken = 0, limit = 0;
        }
        for (int shift = 56; shift >= LAST_SHIFT; shift -= 8) {
            CRUX_BARRIER();
            tally[CRUX_ITEM] = 0;
            CRUX_BARRIER();
            const int collects = shift == LAST_SHIFT;
            const int64_t end = collects || wanted > 0 ? rows : 0;
            for (int64_t b = CRUX_ITEM / WARP; b * NEAREST_BOX < end; b += CRUX_GROUP_SIZE / WARP) {
                real gap = 0;
                for (int64_t k = 0; k < width; k++)
                    gap += nearest_gap(CRUX_AT(queries, q, k), CRUX_AT(boxes, b, k), CRUX_AT(boxes, b, width + k));
                if (nearest_key(gap) > bound) continue;
                for (int64_t i = b * NEAREST_BOX + CRUX_ITEM % WARP; i < (b + 1) * NEAREST_BOX && i < end; i += WARP) {
                    real square = 0;
                    for (int64_t k = 0; k < width; k++) {
                        const real step = CRUX_AT(points, i, k) - CRUX_AT(queries, q, k);
                        square += step * step;
                    }
                    const int64_t rank = (int64_t)nearest_key(square) << 32 | i;
                    if (collects && rank <= limit)
                        found[CRUX_LOCAL_ADD32(&taken, 1) % NEAREST_BOX] = (int32_t)i;
                    else if (!collects && (rank ^ limit) >> shift < CRUX_GROUP_SIZE)
                        CRUX_LOCAL_ADD32(&tally[rank >> shift & 255], 1);
                }
            }
            CRUX_BARRIER();
            if (CRUX_ITEM == 0 && !collects && end > 0) {
                int digit = 0;
                for (; digit < 255 && tally[digit] < wanted; digit++) wanted -= tally[digit];
                limit |= (int64_t)digit << shift;
                if (tally[digit] == wanted) wanted = 0, limit |= ((int64_t)1 << shift) - 1;
            }
        }
        CRUX_LOCAL_FOR (e, count) { /* They were found in any order. */
            int place = 0;
            for (int other = 0; other < count; other++) place += found[other] < found[e];
            CRUX_AT(lists, q * count + place, 0) = found[e];
        }
        CRUX_BARRIER();
    }
}
