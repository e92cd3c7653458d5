/* SPDX-License-Identifier: BSD-3-Clause */
/* Rank normalisation. Sorting is most of its cost, so draws are dealt into buckets of equal width, not compared. */
#include "graphs/infer/diagnostics/ranks.h"

#include <math.h>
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
void crux_ranked_fold(int64_t count, const crux_ranked *sorted, crux_ranked *folded) {
    int64_t left = count / 2 - 1, right = count / 2;
    const double median = sorted[left].value / 2 + sorted[right].value / 2;
    for (int64_t i = 0; i < count; i++) {
        const int from_left =
            right == count || (left >= 0 && median - sorted[left].value <= sorted[right].value - median);
        const crux_ranked *next = &sorted[from_left ? left : right];
        folded[i] = (crux_ranked){fabs(next->value - median), next->index};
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

/* Walks from the median to the lowest rank. Phi is evaluated anew only where the series would be off by over 1e-13. */
void crux_normal_scores(int64_t count, double *table) {
    double z = 0, cdf = 0.5, slope = sqrt(2 * M_PI);
    for (int64_t i = count - 1; i >= 0; i--) {
        const double p = (0.5 * (double)i + 0.625) / ((double)count + 0.25);
        while (fabs(p - cdf) * slope * (1 + fabs(z)) > 0.01) {
            z = quantile_near(z, (p - cdf) * slope);
            cdf = 0.5 * erfc(-z * M_SQRT1_2);
            slope = sqrt(2 * M_PI) * exp(z * z / 2);
        }
        table[i] = quantile_near(z, (p - cdf) * slope);
        table[2 * count - 2 - i] = -table[i];
    }
}

void crux_ranked_normalize(int64_t count, const crux_ranked *sorted, const double *table, double *z) {
    for (int64_t first = 0, last = 0; first < count; last = first) {
        while (last + 1 < count && sorted[last + 1].value == sorted[first].value) last++;
        for (const double score = table[first + last]; first <= last; first++) z[sorted[first].index] = score;
    }
}
