/* SPDX-License-Identifier: BSD-3-Clause */
/* Credible regions of two parameters, from a Gaussian kernel density estimate on a grid.
 *
 * The grid is sheared until the draws are uncorrelated on it, so a thin ridge stays thin. Draws are mirrored at a wall,
 * where the estimate would otherwise halve. A contour's level is a quantile of the density at the draws themselves, so
 * it holds its share of them however much the kernel has blurred. */
#include "apps/common/plot/marginal.h"
#include "base/size.h"

#include <math.h>
#include <stdlib.h>

#define SMOOTHING 1.3 /* Over Scott's rule, which leaves the outer contour ragged. */

enum { SIDE = 72, REACH = 8 /* Of the kernel, in cells; the draws keep further than that from the grid's rim. */ };

typedef struct estimate {
    const crux_marginal *x, *y;
    double slope;                        /* The grid's axes are u = x and v = y - slope x. */
    double origin[2], cell[2], width[2]; /* The kernel's sd, `width`, is in cells. */
    double density[SIDE][SIDE], spare[SIDE][SIDE];
    double at_draw[];
} estimate;

static bool is_shown(double x, double y) { return x >= 0 && x <= 1 && y >= 0 && y <= 1; }

static void find_shear(estimate *e, double sd[2]) {
    double n = 0, sx = 0, sy = 0, sxx = 0, sxy = 0, syy = 0;
    for (int64_t i = 0; i < e->x->count; i++) {
        const double x = e->x->place[i], y = e->y->place[i];
        if (!is_shown(x, y)) continue;
        n++, sx += x, sy += y, sxx += x * x, sxy += x * y, syy += y * y;
    }
    const double xx = fmax((sxx - sx * sx / n) / n, 1e-6), xy = (sxy - sx * sy / n) / n, yy = (syy - sy * sy / n) / n;
    e->slope = n > 0 ? xy / xx : 0;
    sd[0] = sqrt(xx);
    sd[1] = sqrt(fmax(yy - e->slope * xy, 1e-6));
}

/* The kernel follows Scott's rule, for the effective number of draws. */
static void lay_grid(estimate *e) {
    double sd[2], low[2] = {0, INFINITY}, high[2] = {1, -INFINITY};
    find_shear(e, sd);
    for (int64_t i = 0; i < e->x->count; i++) {
        if (!is_shown(e->x->place[i], e->y->place[i])) continue;
        const double v = e->y->place[i] - e->slope * e->x->place[i];
        low[1] = v < low[1] ? v : low[1];
        high[1] = v > high[1] ? v : high[1];
    }
    const double draws = fmax(fmin(fmin(e->x->ess, e->y->ess), (double)e->x->count), 500);
    for (int k = 0; k < 2; k++) {
        e->cell[k] = fmax(high[k] - low[k], sd[k]) / (SIDE - 2 * REACH - 5);
        e->origin[k] = low[k] - (REACH + 2) * e->cell[k];
        e->width[k] = fmin(fmax(SMOOTHING * sd[k] * pow(draws, -1.0 / 6) / e->cell[k], 0.8), REACH / 3.0);
    }
}

typedef struct spot {
    int row, column; /* 0 if it is off the grid. */
    double up, right;
} spot;

static spot locate(const estimate *e, double x, double y) {
    const double u = (x - e->origin[0]) / e->cell[0], v = (y - e->slope * x - e->origin[1]) / e->cell[1];
    if (!(u >= 1 && u < SIDE - 2 && v >= 1 && v < SIDE - 2)) return (spot){0};
    return (spot){(int)v, (int)u, v - (int)v, u - (int)u};
}

static void deposit(estimate *e, double x, double y) {
    const spot s = locate(e, x, y);
    if (s.row == 0) return;
    e->density[s.row][s.column] += (1 - s.up) * (1 - s.right);
    e->density[s.row][s.column + 1] += (1 - s.up) * s.right;
    e->density[s.row + 1][s.column] += s.up * (1 - s.right);
    e->density[s.row + 1][s.column + 1] += s.up * s.right;
}

static double density_at(const estimate *e, double x, double y) {
    const spot s = locate(e, x, y);
    const double *below = &e->density[s.row][s.column], *above = &e->density[s.row + 1][s.column];
    if (s.row == 0) return 0;
    return (1 - s.up) * ((1 - s.right) * below[0] + s.right * below[1]) +
           s.up * ((1 - s.right) * above[0] + s.right * above[1]);
}

/* The place and its image in the nearer wall, if there is one. Returns how many that is. */
static int mirror(const crux_marginal *m, int64_t i, double places[2]) {
    const int end = m->place[i] > 0.5;
    places[0] = m->place[i];
    places[1] = 2 * end - m->place[i];
    return 1 + m->wall[end];
}

/* Blurs along the columns and transposes. The rim stays 0, so every contour closes. */
static void blur(double from[SIDE][SIDE], double to[SIDE][SIDE], double width) {
    double kernel[REACH + 1];
    for (int k = 0; k <= REACH; k++) kernel[k] = exp(-0.5 * k * k / (width * width));
    for (int row = 1; row < SIDE - 1; row++) {
        double sum[SIDE] = {0};
        for (int other = row > REACH ? row - REACH : 0; other <= row + REACH && other < SIDE; other++)
            for (int column = 0; column < SIDE; column++) sum[column] += kernel[abs(other - row)] * from[other][column];
        for (int column = 0; column < SIDE; column++) to[column][row] = sum[column];
    }
}

static void estimate_density(estimate *e) {
    lay_grid(e);
    for (int64_t i = 0; i < e->x->count; i++) {
        double x[2], y[2];
        const int across = mirror(e->x, i, x), up = mirror(e->y, i, y);
        for (int k = 0; k < across * up; k++) deposit(e, x[k % across], y[k / across]);
    }
    blur(e->density, e->spare, e->width[1]);
    blur(e->spare, e->density, e->width[0]);
    for (int64_t i = 0; i < e->x->count; i++) e->at_draw[i] = density_at(e, e->x->place[i], e->y->place[i]);
}

/* From a histogram of the density at the draws. */
static double level_holding(const estimate *e, double share) {
    enum { BINS = 1024 };
    int counts[BINS + 1] = {0}, bin = BINS;
    double peak = 1e-300, wanted = share * (double)e->x->count;
    for (int64_t i = 0; i < e->x->count; i++) peak = e->at_draw[i] > peak ? e->at_draw[i] : peak;
    for (int64_t i = 0; i < e->x->count; i++) counts[(int)(e->at_draw[i] / peak * BINS)]++;
    for (; bin > 0 && counts[bin] < wanted; bin--) wanted -= counts[bin];
    return peak * (bin + fmax(1 - wanted / fmax(counts[bin], 1), 0.01)) / BINS;
}

static crux_status add_region(const estimate *e, double share, crux_curves *rings) {
    const int64_t first = rings->count;
    CRUX_TRY(crux_find_contours(rings, SIDE, SIDE, e->density[0], level_holding(e, share)));
    for (int64_t i = first; i < rings->count; i++) {
        const double x = e->origin[0] + rings->x[i] * e->cell[0];
        const double y = e->origin[1] + rings->y[i] * e->cell[1] + e->slope * x;
        rings->x[i] = e->x->low + x * (e->x->high - e->x->low);
        rings->y[i] = e->y->low + y * (e->y->high - e->y->low);
    }
    return CRUX_OK;
}

crux_status crux_credible_regions(const crux_marginal *x, const crux_marginal *y, int count, const double *shares,
                                  crux_curves *rings) {
    estimate *e = crux_allocate(1, sizeof *e + (size_t)x->count * sizeof *e->at_draw);
    if (!e) return CRUX_ERR_MEMORY;
    e->x = x;
    e->y = y;
    estimate_density(e);
    crux_status status = CRUX_OK;
    for (int i = 0; i < count && status == CRUX_OK; i++) status = add_region(e, shares[i], &rings[i]);
    free(e);
    return status;
}
