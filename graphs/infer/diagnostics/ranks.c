/* SPDX-License-Identifier: BSD-3-Clause */
/* Rank normalisation. Sorting is most of its cost, so draws are dealt into buckets of equal width, not compared. */
#include "graphs/infer/diagnostics/ranks.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { FEW = 24 }; /* Items that an insertion sort puts in order faster than more buckets would. */

typedef struct buckets {
    double shrink, low, width; /* `shrink` is 1, or 1/2 where the width would overflow. */
    int64_t count;
} buckets;

static buckets span_with_buckets(int64_t count, const crux_ranked *items) {
    double low = items[0].value, high = low;
    for (int64_t i = 1; i < count; i++) {
        low = items[i].value < low ? items[i].value : low;
        high = items[i].value > high ? items[i].value : high;
    }
    const double shrink = isfinite(high - low) ? 1 : 0.5;
    return (buckets){shrink, shrink * low, shrink * high - shrink * low,
                     2 * count < CRUX_SORT_BUCKETS ? 2 * count : CRUX_SORT_BUCKETS};
}

static int64_t bucket_of(buckets b, double value) {
    return (int64_t)((b.shrink * value - b.low) / b.width * (double)(b.count - 1));
}

/* Leaves every item within FEW places of its own. Each level narrows the span at least 2 FEW times, so a double's range
 * bounds the depth. */
static void deal(int64_t count, crux_ranked *items, crux_ranked *spare, int64_t *ends) {
    const buckets b = span_with_buckets(count, items);
    if (b.width == 0) return;
    memset(ends, 0, (size_t)b.count * sizeof *ends);
    for (int64_t i = 0; i < count; i++) ends[bucket_of(b, items[i].value)]++;
    for (int64_t k = 0, start = 0; k < b.count; k++) {
        const int64_t size = ends[k];
        ends[k] = start;
        start += size;
    }
    for (int64_t i = 0; i < count; i++) spare[ends[bucket_of(b, items[i].value)]++] = items[i];
    memcpy(items, spare, (size_t)count * sizeof *items);

    for (int64_t i = 0; i + FEW / 2 < count;) { /* A bucket of more than FEW holds two probes. */
        const int64_t k = bucket_of(b, items[i].value);
        int64_t first = i, end = i += FEW / 2;
        if (bucket_of(b, items[end].value) != k) continue;
        while (first > 0 && bucket_of(b, items[first - 1].value) == k) first--;
        while (end < count && bucket_of(b, items[end].value) == k) end++;
        if (end - first > FEW) deal(end - first, items + first, spare, ends);
        i = end;
    }
}

void crux_ranked_sort(int64_t count, crux_ranked *items, crux_ranked *spare, int64_t *ends) {
    if (count > FEW) deal(count, items, spare, ends);
    for (int64_t i = 1; i < count; i++) {
        const crux_ranked item = items[i];
        int64_t place = i;
        for (; place > 0 && items[place - 1].value > item.value; place--) items[place] = items[place - 1];
        items[place] = item;
    }
}

/* The distances grow outwards on both sides, so a merge sorts them. */
void crux_ranked_fold(int64_t count, const crux_ranked *sorted, double median, crux_ranked *folded) {
    int64_t right = 0;
    while (right < count && sorted[right].value < median) right++;
    int64_t left = right - 1;
    for (int64_t i = 0; i < count; i++) {
        const int from_left =
            right == count || (left >= 0 && median - sorted[left].value <= sorted[right].value - median);
        const crux_ranked *next = &sorted[from_left ? left : right];
        const double distance = fabs(next->value - median);
        folded[i] = (crux_ranked){distance < DBL_MAX ? distance : DBL_MAX, next->index};
        left -= from_left;
        right += !from_left;
    }
}

/* The normal quantile of Phi(z) + t phi(z), by its Taylor series. */
static double quantile_near(double z, double t) {
    const double zz = z * z;
    const double fourth = z * (7 + 6 * zz) / 24, fifth = (7 + zz * (46 + 24 * zz)) / 120;
    return z + t * (1 + t * (z / 2 + t * ((1 + 2 * zz) / 6 + t * (fourth + t * fifth))));
}

/* The first guess is Hastings's, which is within 4.5e-4, and from there the series is right to rounding. */
double crux_normal_score(int64_t count, int64_t half_steps) {
    const int64_t above_median = half_steps - (count - 1), lower = count - 1 - llabs(above_median);
    if (above_median == 0) return 0;
    const double p = (0.5 * (double)lower + 0.625) / ((double)count + 0.25), t = sqrt(-2 * log(p));
    const double z =
        (2.515517 + t * (0.802853 + t * 0.010328)) / (1 + t * (1.432788 + t * (0.189269 + t * 0.001308))) - t;
    const double score = quantile_near(z, (p - 0.5 * erfc(-z * M_SQRT1_2)) * sqrt(2 * M_PI) * exp(z * z / 2));
    return above_median < 0 ? score : -score;
}
