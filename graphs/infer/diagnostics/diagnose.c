/* SPDX-License-Identifier: BSD-3-Clause */
/* The diagnostics of Vehtari, Gelman, Simpson, Carpenter and Buerkner (2021), one parameter after another. A single
 * sort gives the quantiles and both rankings. */
#include "base/size.h"
#include "graphs/infer/diagnostics/halves.h"
#include "graphs/infer/diagnostics/ranks.h"

#include <crux/diagnostics.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* `x` holds a parameter's draws as the halves of its chains, then the middle draws that an odd length leaves over. */
typedef struct workspace {
    crux_draws draws;
    int64_t total, split; /* The draws in all, and those in the halves. */
    double *x, *scores;
    crux_ranked *sorted, *spare;
    int64_t *ends;
    crux_halves halves;
} workspace;

static bool workspace_allocate(workspace *w) {
    w->split = 2 * w->draws.chains * (w->draws.draws / 2);
    return (w->x = crux_allocate(w->total, sizeof *w->x)) &&
           (w->scores = crux_allocate(w->split, 2 * sizeof *w->scores)) &&
           (w->sorted = crux_allocate(w->total, sizeof *w->sorted)) &&
           (w->spare = crux_allocate(w->total, sizeof *w->spare)) &&
           (w->ends = crux_allocate(CRUX_SORT_BUCKETS, sizeof *w->ends)) &&
           crux_halves_allocate(&w->halves, 2 * w->draws.chains, w->draws.draws / 2);
}

static void workspace_free(workspace *w) {
    free(w->x);
    free(w->scores);
    free(w->sorted);
    free(w->spare);
    free(w->ends);
    crux_halves_free(&w->halves);
}

static crux_status gather(workspace *w, int64_t parameter) {
    const crux_draws in = w->draws;
    const int64_t half = in.draws / 2, second = in.draws - half;
    for (int64_t c = 0; c < in.chains; c++) {
        for (int64_t d = 0; d < in.draws; d++) {
            const double value = in.values[c * in.chain_stride + d * in.draw_stride + parameter];
            if (!isfinite(value))
                return CRUX_FAIL(CRUX_ERR_INPUT,
                                 "draw %" PRId64 " of chain %" PRId64 " is %s in parameter %" PRId64
                                 " (all counted from 0); every draw must be finite",
                                 d, c, isnan(value) ? "NaN" : "infinite", parameter);
            const int64_t i = d < half      ? 2 * c * half + d
                              : d >= second ? (2 * c + 1) * half + d - second
                                            : w->split + c;
            w->x[i] = value;
            w->sorted[i] = (crux_ranked){value, i};
        }
    }
    return CRUX_OK;
}

/* A weighted mean of two neighbours. Where they are equal it may miss them by a rounding, as ArviZ's does; the
 * arithmetic is the same because that decides which side of a tail the tied draws are on. */
static double tail_edge(const workspace *w, double p) {
    const double place = (double)w->total * p + (1 - p), k = floor(place), share = place - k;
    return (1 - share) * w->sorted[(int64_t)k - 1].value + share * w->sorted[(int64_t)k].value;
}

static double quantile(const workspace *w, double p) {
    const double place = (double)(w->total - 1) * p, k = floor(place), share = place - k;
    const double below = w->sorted[(int64_t)k].value, above = w->sorted[(int64_t)k + 1].value;
    return below == above ? below : (1 - share) * below + share * above;
}

static double tail_ess(workspace *w, double p) {
    const double edge = tail_edge(w, p);
    for (int64_t i = 0; i < w->split; i++) w->halves.x[i] = w->x[i] <= edge;
    crux_halves_center(&w->halves);
    return crux_halves_ess(&w->halves);
}

/* About the median and in units of a power of two, so that no square overflows or cancels. */
static void find_moments(workspace *w, crux_diagnostics *d) {
    const double largest = fmax(-w->sorted[0].value, w->sorted[w->total - 1].value), n = (double)w->total;
    const double unit = largest > 1e-290 ? ldexp(1, ilogb(largest)) : 0x1p-960, inverse = 1 / unit;
    const double median = d->q50 * inverse;
    double sum = 0, squares = 0;
    for (int64_t i = 0; i < w->total; i++) {
        const double y = w->x[i] * inverse - median;
        sum += y;
        squares += y * y;
        if (i < w->split) w->halves.x[i] = y;
    }
    d->mean = unit * (median + sum / n);
    d->sd = unit * sqrt((squares - sum * sum / n) / (n - 1));
    crux_halves_center(&w->halves);
    d->mcse_mean = d->sd / sqrt(crux_halves_ess(&w->halves));
}

static void summarize(workspace *w, crux_diagnostics *d) {
    d->q2_5 = quantile(w, 0.025);
    d->q16 = quantile(w, 0.16);
    d->q50 = quantile(w, 0.5);
    d->q84 = quantile(w, 0.84);
    d->q97_5 = quantile(w, 0.975);
    d->ess_tail = tail_ess(w, 0.05);
    d->ess_tail = fmin(d->ess_tail, tail_ess(w, 0.95));
    find_moments(w, d);
}

static double rank_rhat(workspace *w, const crux_ranked *sorted) {
    crux_ranked_normalize(w->split, sorted, w->scores, w->halves.x);
    crux_halves_center(&w->halves);
    return crux_halves_rhat(&w->halves);
}

static void judge_convergence(workspace *w, crux_diagnostics *d) {
    for (int64_t i = 0, kept = 0; w->split < w->total && i < w->total; i++)
        if (w->sorted[i].index < w->split) w->sorted[kept++] = w->sorted[i];
    const double bulk = rank_rhat(w, w->sorted);
    d->ess_bulk = crux_halves_ess(&w->halves);
    crux_ranked_fold(w->split, w->sorted, w->spare);
    d->rhat = fmax(bulk, rank_rhat(w, w->spare));
}

static crux_status check_shape(const crux_draws *in, int64_t first, int64_t count, int64_t *total) {
    if (in->chains < 1 || in->draws < CRUX_LEAST_DRAWS)
        return CRUX_FAIL(CRUX_ERR_INPUT,
                         "diagnostics need a chain of at least %d draws, not %" PRId64 " of %" PRId64 " draws",
                         CRUX_LEAST_DRAWS, in->chains, in->draws);
    if (first < 0 || count < 0 || first > in->parameters || count > in->parameters - first)
        return CRUX_FAIL(CRUX_ERR_INPUT,
                         "cannot diagnose %" PRId64 " parameters from %" PRId64 " on: there are %" PRId64, count, first,
                         in->parameters);
    if (!crux_size_multiply(in->chains, in->draws, total) || *total > INT64_MAX / 64)
        return CRUX_FAIL(CRUX_ERR_TOO_LARGE, "%" PRId64 " chains of %" PRId64 " draws cannot be in memory", in->chains,
                         in->draws);
    return CRUX_OK;
}

crux_status crux_diagnose(const crux_draws *draws, int64_t first, int64_t count, crux_diagnose_depth depth,
                          crux_diagnostics *result) {
    workspace w = {.draws = *draws};
    CRUX_TRY(check_shape(draws, first, count, &w.total));
    if (count == 0) return CRUX_OK;
    if (draws->chain_stride == 0 && draws->draw_stride == 0) {
        w.draws.chain_stride = draws->draws * draws->parameters;
        w.draws.draw_stride = draws->parameters;
    }
    crux_status status = workspace_allocate(&w) ? CRUX_OK : CRUX_ERR_MEMORY;
    if (status == CRUX_OK) crux_normal_scores(w.split, w.scores);
    for (int64_t p = 0; p < count && status == CRUX_OK; p++) {
        result[p] = (crux_diagnostics){NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN};
        if ((status = gather(&w, first + p)) != CRUX_OK) break;
        crux_ranked_sort(w.total, w.sorted, w.spare, w.ends);
        if (depth == CRUX_DIAGNOSE_ALL) summarize(&w, &result[p]);
        judge_convergence(&w, &result[p]);
    }
    workspace_free(&w);
    return status;
}
