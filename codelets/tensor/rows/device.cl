/* SPDX-License-Identifier: BSD-3-Clause */
/* Norms and softmax of rows, on a device. A team of `lanes` neighbouring items, a power of two, has a row. Every
 * function in either direction is one or two rounds of sums along it, each joined by a tree, and a pass that writes. */
#include <crux/device/dialect.h>

#include "codelets/tensor/rows/args.h"

/* What the rounds have found. For a softmax `centre` is the maximum. */
struct found {
    float centre, rest, rstd, shift, slope;
};

struct pair {
    float a, b;
};

CRUX_INLINE struct pair team_total(CRUX_LOCAL struct pair *work, int lanes, bool largest, struct pair mine) {
    const int lane = CRUX_ITEM % lanes;
    CRUX_BARRIER();
    work[CRUX_ITEM] = mine;
    for (int reach = lanes / 2; reach > 0; reach /= 2) {
        CRUX_BARRIER();
        if (lane < reach) {
            const struct pair other = work[CRUX_ITEM + reach];
            mine.a = largest ? fmax(mine.a, other.a) : mine.a + other.a;
            mine.b += other.b;
            work[CRUX_ITEM] = mine;
        }
    }
    CRUX_BARRIER();
    return work[CRUX_ITEM - lane];
}

/* An element's terms in a turn. `g` is dy, times the weight. */
CRUX_INLINE struct pair terms(int function, bool backward, int turn, struct found f, float x, float g) {
    const float d = x - f.centre - f.rest;
    struct pair t = {0, 0};
    if (function < ROWS_SOFTMAX) {
        t.a = turn == 0 ? d : d * d;
        t.b = turn == 0 ? g : g * d;
    } else if (backward) {
        t.b = function == ROWS_SOFTMAX ? g * x : g;
    } else {
        t.a = turn == 0 ? x : exp(d);
    }
    return t;
}

CRUX_INLINE struct found learnt(int function, int turn, struct found f, struct pair total, float n, float eps) {
    if (function >= ROWS_SOFTMAX) {
        if (turn == 0) f.centre = total.a;
        f.rstd = function == ROWS_SOFTMAX ? 1 / total.a : log(total.a);
        f.shift = total.b;
    } else if (turn == 0) {
        const float first = f.centre, mean = total.a / n;
        f.centre = first + mean;
        f.rest = mean - (f.centre - first);
        f.shift = total.b / n;
    } else {
        f.rstd = 1 / sqrt(total.a / n + eps);
        f.slope = total.b / n * f.rstd * f.rstd;
    }
    return f;
}

CRUX_INLINE float outcome(int function, bool backward, struct found f, float x, float g, float w, float b) {
    const float d = x - f.centre - f.rest;
    if (function < ROWS_SOFTMAX) return backward ? f.rstd * (g - f.shift - d * f.slope) : d * f.rstd * w + b;
    if (function == ROWS_SOFTMAX) return backward ? x * (g - f.shift) : exp(d) * f.rstd;
    return backward ? g - f.shift * exp(x) : d - f.rstd;
}

/* An operand that is left out has a leading dimension of 0. `statistics` keeps each row's centre, rest and rstd. */
CRUX_KERNEL void rows(int64_t function, int64_t count, int64_t length, int64_t lanes, real eps,
                      CRUX_MATRIX(float, result), CRUX_MATRIX(const float, x), CRUX_MATRIX(const float, weight),
                      CRUX_MATRIX(const float, bias), CRUX_MATRIX(const float, dy), CRUX_MATRIX(float, statistics)) {
    CRUX_SHARED struct pair work[CRUX_GROUP_SIZE];
    const int kind = (int)function, lane = CRUX_ITEM % (int)lanes;
    const bool backward = dy_ld != 0;
    const int64_t r = (CRUX_GROUP_X * CRUX_GROUP_SIZE + CRUX_ITEM) / lanes, end = r < count ? length : 0;
    struct found f = {kind == ROWS_LAYER_NORM && end ? CRUX_AT(x, 0, r) : 0, 0, 0, 0, 0};
    for (int turn = kind == ROWS_RMS_NORM || (kind >= ROWS_SOFTMAX && backward); turn < 2; turn++) {
        const bool largest = kind >= ROWS_SOFTMAX && turn == 0;
        struct pair mine = {largest ? -INFINITY : 0, 0};
        for (int64_t i = lane; i < end; i += lanes) {
            const float g = backward ? CRUX_AT(dy, i, r) * (weight_ld ? CRUX_AT(weight, i, 0) : 1) : 0;
            const struct pair t = terms(kind, backward, turn, f, CRUX_AT(x, i, r), g);
            mine.a = largest ? fmax(mine.a, t.a) : mine.a + t.a;
            mine.b += t.b;
        }
        f = learnt(kind, turn, f, team_total(work, (int)lanes, largest, mine), (float)length, eps);
    }
    for (int64_t i = lane; i < end; i += lanes) {
        const float w = weight_ld ? CRUX_AT(weight, i, 0) : 1, b = bias_ld ? CRUX_AT(bias, i, 0) : 0;
        CRUX_AT(result, i, r) =
            outcome(kind, backward, f, CRUX_AT(x, i, r), backward ? CRUX_AT(dy, i, r) * w : 0, w, b);
    }
    if (statistics_ld && end && lane == 0)
        CRUX_AT(statistics, 0, r) = f.centre, CRUX_AT(statistics, 1, r) = f.rest, CRUX_AT(statistics, 2, r) = f.rstd;
}

/* The gradients of weight and bias. Column p of `part` sums every parts-th row. */
CRUX_KERNEL void columns(int64_t count, int64_t length, int64_t parts, CRUX_MATRIX(const float, x),
                         CRUX_MATRIX(const float, dy), CRUX_MATRIX(const float, statistics),
                         CRUX_MATRIX(double, part)) {
    CRUX_GRID_FOR (e, length * parts) {
        const int64_t i = e % length, p = e / length;
        double scaled = 0, plain = 0;
        for (int64_t r = p; r < count; r += parts) {
            const float d = CRUX_AT(x, i, r) - CRUX_AT(statistics, 0, r) - CRUX_AT(statistics, 1, r);
            scaled += CRUX_AT(dy, i, r) * d * CRUX_AT(statistics, 2, r);
            plain += CRUX_AT(dy, i, r);
        }
        CRUX_AT(part, i, p) = scaled;
        CRUX_AT(part, length + i, p) = plain;
    }
}

CRUX_KERNEL void join(int64_t length, int64_t parts, int64_t adds, CRUX_MATRIX(const double, part),
                      CRUX_MATRIX(double, sums)) {
    CRUX_GRID_FOR (i, length) {
        double total = adds ? CRUX_AT(sums, i, 0) : 0;
        for (int64_t p = 0; p < parts; p++) total += CRUX_AT(part, i, p);
        CRUX_AT(sums, i, 0) = total;
    }
}
