/* SPDX-License-Identifier: BSD-3-Clause */
/* An extreme value is suspect if it is a customary one or repeats, and a wide gap parts it from the rest. */
#include "apps/gp/cli/sentinel.h"

#include "base/number.h"
#include "base/size.h"
#include "base/text.h"

#include <math.h>
#include <stdlib.h>

static const double customary[] = {-99, -99.9, -99.99, -999, -999.9, -999.99, -9999, -99999, 9999, 99999};

/* The gap that counts as wide, over the range of the middle 90% of the rest. */
static const double customary_gap = 0.5, repeated_gap = 2;
/* A column with fewer values than this holds the levels of a factor, and those all repeat. */
enum { FEWEST_DISTINCT = 6 };

static int compare(const void *a, const void *b) {
    const double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

static bool is_customary(double value) {
    for (int i = 0; i < CRUX_LEN(customary); i++)
        if ((float)value == (float)customary[i]) return true; /* It may have been stored in float32. */
    return false;
}

/* How often the value at `end` occurs, or 0 if it is not suspect. `step` leads from it through the sorted values. */
static int64_t count_suspects(const double *end, int64_t step, int64_t count) {
    int64_t copies = 1, distinct = 1;
    while (copies < count && end[copies * step] == *end) copies++;
    if (copies == count) return 0;
    for (int64_t i = 1; i < count && distinct < FEWEST_DISTINCT; i++) distinct += end[i * step] != end[(i - 1) * step];
    const int64_t tail = (count - copies) / 20;
    const double gap = fabs(end[copies * step] - *end);
    const double spread = fabs(end[(count - 1 - tail) * step] - end[(copies + tail) * step]);
    if (is_customary(*end)) return gap > customary_gap * spread ? copies : 0;
    return copies > 1 && distinct == FEWEST_DISTINCT && gap > repeated_gap * spread ? copies : 0;
}

/* Most columns have no such extreme, and are spared the sort. */
static bool has_candidate(const double *values, int64_t count) {
    double least = INFINITY, most = -INFINITY;
    for (int64_t i = 0; i < count; i++) {
        least = values[i] < least ? values[i] : least;
        most = values[i] > most ? values[i] : most;
    }
    int64_t extremes = 0;
    for (int64_t i = 0; i < count; i++) extremes += values[i] == least || values[i] == most;
    return extremes > 2 || is_customary(least) || is_customary(most);
}

crux_status gp_warn_of_sentinels(crux_run *run, const char *path, const char *column, const double *values,
                                 int64_t count, int64_t stride) {
    double *sorted = crux_allocate(count, sizeof *sorted);
    if (!sorted) return CRUX_ERR_MEMORY;
    int64_t n = 0;
    for (int64_t i = 0; i < count; i++)
        if (!isnan(values[i * stride])) sorted[n++] = values[i * stride];
    if (!has_candidate(sorted, n)) n = 0;
    qsort(sorted, (size_t)n, sizeof *sorted, compare);
    for (int step = 1; n > 0 && step >= -1; step -= 2) {
        const double *end = step > 0 ? sorted : sorted + n - 1;
        const long long copies = count_suspects(end, step, n);
        if (copies == 0) continue;
        char text[CRUX_NUMBER_SIZE];
        crux_format_double(text, *end);
        crux_run_warn(run,
                      "%s: column '%s' has %s in %lld row%s, far from its other values; if that stands for no value, "
                      "fit with --missing=%s",
                      path, CRUX_EXCERPT(column), text, copies, copies == 1 ? "" : "s", text);
    }
    free(sorted);
    return CRUX_OK;
}
