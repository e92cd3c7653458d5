/* SPDX-License-Identifier: BSD-3-Clause */
/* Sums that do not depend on their order, by pre-rounding (Demmel and Nguyen 2013). A term is cut into three parts on
 * the grids 2^8, 2^-25 and 2^-58. Each has 33 bits at most, so 2^20 of them add up in a double without rounding. */
#ifndef CRUX_CODELETS_INFER_SUM_H
#define CRUX_CODELETS_INFER_SUM_H

#include "codelets/infer/team.h"

struct sum {
    double high, middle, low;
};

/* The multiple of `grid` nearest to x. */
CRUX_INLINE double on_grid(double x, double grid) { return (x + CRUX_ROUNDER * grid) - CRUX_ROUNDER * grid; }

CRUX_INLINE struct sum sum_add(struct sum sum, double term) {
    const double limit = 0x1p40, cut = term < limit ? (term > -limit ? term : -limit) : limit;
    const double high = on_grid(cut, 0x1p8), middle = on_grid(cut - high, 0x1p-25);
    sum.high += high;
    sum.middle += middle;
    sum.low += on_grid((cut - high) - middle, 0x1p-58);
    return sum;
}

/* The parts of a sum in memory are `ld` apart. */
CRUX_INLINE void sum_deposit(struct sum sum, OUTPUT parts, int64_t ld) {
    parts[0] += sum.high;
    parts[ld] += sum.middle;
    parts[2 * ld] += sum.low;
}

CRUX_INLINE double sum_value(INPUT parts, int64_t ld) { return parts[0] + (parts[ld] + parts[2 * ld]); }

#endif
