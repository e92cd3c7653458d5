/* SPDX-License-Identifier: BSD-3-Clause */
/* One parameter of a posterior: its range, its histogram and its name. */
#include "apps/common/plot/marginal.h"
#include "base/size.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define MINUS "\u2212"

enum { WALL_BINS = 24 };

double crux_draw_at(const crux_draws *d, int64_t chain, int64_t draw, int64_t parameter) {
    if (d->chain_stride == 0 && d->draw_stride == 0)
        return d->values[(chain * d->draws + draw) * d->parameters + parameter];
    return d->values[chain * d->chain_stride + draw * d->draw_stride + parameter];
}

const char *crux_name_with_unit(char text[CRUX_NAME_TEXT], const crux_posterior_view *posterior, int64_t parameter) {
    const char *name = posterior->names[parameter], *unit = posterior->units ? posterior->units[parameter] : NULL;
    if (unit)
        snprintf(text, CRUX_NAME_TEXT, "%.200s (%.40s)", name, unit);
    else
        snprintf(text, CRUX_NAME_TEXT, "%.200s", name);
    return text;
}

const char *crux_median_with_errors(char text[CRUX_NAME_TEXT], const crux_diagnostics *d) {
    const double up = d->q84 - d->q50, down = d->q50 - d->q16, size = fabs(d->q50);
    const double error = fmin(up, down) > 0.1 * fmax(up, down) ? fmin(up, down) : fmax(up, down);
    if (!(error > 1e-12 * size && error > 1e-290 && error < INFINITY)) {
        snprintf(text, CRUX_NAME_TEXT, "%s%.8g", d->q50 < 0 ? MINUS : "", size);
        return text;
    }
    const int decade = (int)floor(log10(fmax(size, error))), exponent = decade >= 5 || decade < -4 ? decade : 0;
    const double unit = pow(10, exponent);
    const int decimals = (int)fmax(1 - floor(log10(error / unit / 0.995)), 0);
    const bool negative = d->q50 / unit <= -0.5 * pow(10, -decimals);
    char power[32] = "";
    if (exponent != 0)
        snprintf(power, sizeof power, " \u00d710^{%s%.0f}", exponent < 0 ? MINUS : "", fabs((double)exponent));
    snprintf(text, CRUX_NAME_TEXT, "%s%.*f^{+%.*f}_{" MINUS "%.*f}%s", negative ? MINUS : "", decimals, size / unit,
             decimals, up / unit, decimals, down / unit, power);
    return text;
}

void crux_marginal_histogram(const crux_marginal *m, int bins, double *heights) {
    double fullest = 1;
    memset(heights, 0, (size_t)bins * sizeof *heights);
    for (int64_t i = 0; i < m->count; i++)
        if (m->place[i] >= 0 && m->place[i] <= 1) heights[m->place[i] < 1 ? (int)(m->place[i] * bins) : bins - 1]++;
    for (int i = 0; i < bins; i++) fullest = fmax(fullest, heights[i]);
    for (int i = 0; i < bins; i++) heights[i] /= fullest;
}

/* Twice as far from the median as the 95% interval reaches, which is 3.9 sds of a Gaussian, but not past the draws. */
static void choose_range(crux_marginal *m, const crux_diagnostics *d) {
    double least = INFINITY, greatest = -INFINITY;
    for (int64_t i = 0; i < m->count; i++) {
        least = fmin(least, m->place[i]);
        greatest = fmax(greatest, m->place[i]);
    }
    const double half = (d->q97_5 - d->q2_5) / 4;
    m->low = fmax(least, d->q2_5 - fmax(d->q50 - d->q2_5, half));
    m->high = fmin(greatest, d->q97_5 + fmax(d->q97_5 - d->q50, half));
    m->wall[0] = m->low == least;
    m->wall[1] = m->high == greatest;
    m->constant = !(m->high - m->low > fmax(1e-12 * fabs(d->q50), 1e-290) && m->high - m->low < 1e300);
    if (!m->constant) return;
    const double reach = fabs(d->q50) > 1e-280 ? 0.05 * fabs(d->q50) : 1;
    m->low = d->q50 - reach;
    m->high = d->q50 + reach;
}

crux_status crux_marginal_create(crux_marginal *m, const crux_posterior_view *posterior, int64_t parameter) {
    const crux_draws *draws = &posterior->draws;
    const int64_t total = draws->chains * draws->draws, stride = (total + CRUX_CORNER_DRAWS - 1) / CRUX_CORNER_DRAWS;
    *m = (crux_marginal){.count = total / stride, .ess = posterior->diagnostics[parameter].ess_bulk};
    if (!(m->place = crux_allocate(m->count, sizeof *m->place))) return CRUX_ERR_MEMORY;
    for (int64_t i = 0; i < m->count; i++)
        m->place[i] = crux_draw_at(draws, i * stride / draws->draws, i * stride % draws->draws, parameter);
    choose_range(m, &posterior->diagnostics[parameter]);
    for (int64_t i = 0; i < m->count; i++) m->place[i] = (m->place[i] - m->low) / (m->high - m->low);

    double heights[WALL_BINS];
    crux_marginal_histogram(m, WALL_BINS, heights);
    m->wall[0] &= heights[0] > 0.25;
    m->wall[1] &= heights[WALL_BINS - 1] > 0.25;
    return CRUX_OK;
}
