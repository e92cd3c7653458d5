/* SPDX-License-Identifier: BSD-3-Clause */
/* Darcy's law, u = -a grad p with div u = 0, by five-point finite volumes with harmonic means and conjugate gradients.
 *
 * The pressure falls by 1 for each cell from the left edge to the right, and nothing passes the top or the bottom. So
 * the speed has the same statistics in a field of any size, and a network that learns small fields suits a large one.
 */
#include "apps/shard/cli/darcy.h"

#include "base/size.h"

#include <crux/random.h>
#include <math.h>
#include <stdlib.h>

#define GRAIN 2.5 /* The deviation, in cells, of the smoothing of the noise whose sign gives the kind of ground. */
#define CLAY 0.5F
#define SAND 2.0F
#define TOLERANCE 1e-5

enum { REACH = 8 };

/* Cell i lies between the faces i and i + 1 of `across`, and i and i + width of `along`. All arrays have a rim of one
 * cell, through whose faces flow passes only at the left and the right. */
struct ground {
    int64_t rows, columns, width, cells;
    double *across, *along, *pressure, *residual, *direction, *product;
};

static crux_status draw_permeability(uint64_t seed, int64_t number, int64_t rows, int64_t columns, float *a) {
    enum { TAPS = 2 * REACH + 1 };
    const int64_t tall = rows + TAPS - 1, wide = columns + TAPS - 1;
    const uint64_t stream = crux_random_stream("shard.darcy") + (uint64_t)number;
    double *noise = crux_allocate(tall * wide, sizeof *noise), weight[TAPS];
    if (!noise) return CRUX_ERR_MEMORY;
    for (int k = 0; k < TAPS; k++) weight[k] = exp(-0.5 * pow((k - REACH) / GRAIN, 2));
    for (int64_t i = 0; i < tall * wide; i++) noise[i] = crux_random_normal(seed, stream, (uint64_t)i);
    const int64_t steps[] = {1, wide};
    for (int s = 0; s < CRUX_LEN(steps); s++)
        for (int64_t i = 0; i + (TAPS - 1) * steps[s] < tall * wide; i++) {
            double sum = 0;
            for (int k = 0; k < TAPS; k++) sum += weight[k] * noise[i + k * steps[s]];
            noise[i] = sum;
        }
    for (int64_t i = 0; i < rows * columns; i++) a[i] = noise[i / columns * wide + i % columns] > 0 ? SAND : CLAY;
    free(noise);
    return CRUX_OK;
}

static int64_t cell(const struct ground *g, int64_t row, int64_t column) { return (row + 1) * g->width + column + 1; }
static double harmonic_mean(double a, double b) { return 2 * a * b / (a + b); }

/* The rim holds the pressures of the two edges, half a cell away. */
static void set_up(const struct ground *g, const float *a) {
    for (int64_t row = 0; row < g->rows; row++)
        for (int64_t column = -1; column <= g->columns; column++) {
            const int64_t i = cell(g, row, column), k = row * g->columns + column;
            g->pressure[i] = -fmin(fmax((double)column + 0.5, 0), (double)g->columns);
            if (column >= 0)
                g->across[i] = column == 0            ? 2 * a[k]
                               : column == g->columns ? 2 * a[k - 1]
                                                      : harmonic_mean(a[k - 1], a[k]);
            if (row > 0 && column >= 0 && column < g->columns) g->along[i] = harmonic_mean(a[k - g->columns], a[k]);
        }
}

/* What flows out of each cell under the pressures p. Returns the product of the two. */
static double outflow(const struct ground *g, const double *p, double *out) {
    const int64_t w = g->width;
    double product = 0;
    for (int64_t row = 0; row < g->rows; row++)
        for (int64_t i = cell(g, row, 0); i < cell(g, row, g->columns); i++) {
            out[i] = g->across[i] * (p[i] - p[i - 1]) + g->across[i + 1] * (p[i] - p[i + 1]) +
                     g->along[i] * (p[i] - p[i - w]) + g->along[i + w] * (p[i] - p[i + w]);
            product += p[i] * out[i];
        }
    return product;
}

static void solve(const struct ground *g) {
    double squares = 0;
    outflow(g, g->pressure, g->product);
    for (int64_t i = 0; i < g->cells; i++) {
        g->direction[i] = g->residual[i] = -g->product[i];
        squares += g->residual[i] * g->residual[i];
    }
    while (squares > TOLERANCE * TOLERANCE * (double)g->cells) {
        const double length = squares / outflow(g, g->direction, g->product), before = squares;
        squares = 0;
        for (int64_t i = 0; i < g->cells; i++) {
            g->pressure[i] += length * g->direction[i];
            g->residual[i] -= length * g->product[i];
            squares += g->residual[i] * g->residual[i];
        }
        const double kept = squares / before;
        for (int64_t i = 0; i < g->cells; i++) g->direction[i] = g->residual[i] + kept * g->direction[i];
    }
}

crux_status job_darcy_flow(uint64_t seed, int64_t number, int64_t rows, int64_t columns, float *permeability,
                           float *speed) {
    CRUX_TRY(draw_permeability(seed, number, rows, columns, permeability));
    const int64_t w = columns + 2, n = (rows + 2) * w;
    double *all = crux_allocate(6 * n, sizeof *all);
    if (!all) return CRUX_ERR_MEMORY;
    const struct ground g = {rows, columns, w, n, all, all + n, all + 2 * n, all + 3 * n, all + 4 * n, all + 5 * n};
    set_up(&g, permeability);
    solve(&g);
    const double *p = g.pressure;
    for (int64_t k = 0; k < rows * columns; k++) {
        const int64_t i = cell(&g, k / columns, k % columns);
        const double u = g.across[i] * (p[i - 1] - p[i]) + g.across[i + 1] * (p[i] - p[i + 1]);
        const double v = g.along[i] * (p[i - w] - p[i]) + g.along[i + w] * (p[i] - p[i + w]);
        speed[k] = (float)(hypot(u, v) / 2);
    }
    free(all);
    return CRUX_OK;
}
