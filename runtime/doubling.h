/* SPDX-License-Identifier: BSD-3-Clause */
/* The schedule of an all-reduce by recursive doubling, for any number of members.
 * Those beyond the largest power of two hand their value to a partner first, and get the result from it last. */
#ifndef CRUX_RUNTIME_DOUBLING_H
#define CRUX_RUNTIME_DOUBLING_H

#include <stdbool.h>

struct doubling_step {
    int peer;
    bool sends, receives;
    bool replaces; /* What arrives is the result, and not a term to combine. */
};

enum { DOUBLING_MAX_STEPS = 34 };

/* Fills in one member's steps, and returns their number. */
static inline int doubling_steps(int member, int members, struct doubling_step step[DOUBLING_MAX_STEPS]) {
    int power = 1, count = 0;
    while (power <= members / 2) power *= 2;
    if (member >= power) {
        step[0] = (struct doubling_step){.peer = member - power, .sends = true};
        step[1] = (struct doubling_step){.peer = member - power, .receives = true, .replaces = true};
        return 2;
    }
    const bool has_partner = member + power < members;
    if (has_partner) step[count++] = (struct doubling_step){.peer = member + power, .receives = true};
    for (int bit = 1; bit < power; bit *= 2)
        step[count++] = (struct doubling_step){.peer = member ^ bit, .sends = true, .receives = true};
    if (has_partner) step[count++] = (struct doubling_step){.peer = member + power, .sends = true};
    return count;
}

#endif
