/* SPDX-License-Identifier: BSD-3-Clause */
/* The codelets on grids against dense sums: W from Keys's kernel as a function of distance, and G from the lags. */
#include "config.h"

#include "tests/codelets/harness.h"

#include <crux/grid.h>
#include <stdlib.h>

/* Each mix of cubic axes and others, spanning the points' (-1, 1). The first has the examples' circulant. */
static const crux_grid grids[] = {
    {2, {{-1.3, 0.25, 12, true}, {-1, 0.6, 4, false}}},
    {1, {{-3, 2, 4, true}}},
    {2, {{-1.2, 0.2, 13, true}, {-1.5, 0.5, 7, true}}},
    {3, {{-2, 1, 5, true}, {-1.5, 0.5, 7, true}, {-2, 0.8, 6, true}}},
    {3, {{-1, 0.25, 9, false}, {-2, 1, 5, true}, {-3, 2, 4, true}}},
    {3, {{-2, 1, 5, true}, {0, 0, 1, false}, {-1, 0.1, 21, false}}},
    {2, {{0, 0, 1, false}, {-1, 0.02, 101, false}}},
    {1, {{0, 0, 1, false}}},
};
/* NOLINTNEXTLINE(bugprone-macro-parentheses): it declares `grid`. */
#define FOR_GRIDS(grid, count) for (const crux_grid *grid = grids; (grid) < grids + (count); (grid)++)

enum { COLUMNS = 6, SOME_COLUMNS = 0x2D };

/* VkFFT builds each plan for seconds, so unless the check is full OpenCL transforms single columns of one grid. */
static bool spares_plans(const struct trial *t) {
#ifndef CRUX_HAVE_VKFFT
    if (t->device == CRUX_DEVICE_OPENCL) skip();
#endif
    return t->device == CRUX_DEVICE_OPENCL && !getenv("CRUX_CHECK_FULL");
}

static long double keys(long double distance) {
    const long double s = fabsl(distance);
    return s < 1 ? 1.5L * s * s * s - 2.5L * s * s + 1 : s < 2 ? -0.5L * s * s * s + 2.5L * s * s - 4 * s + 2 : 0;
}

static long double weight_of(const crux_grid *grid, const struct operand *x, int64_t i, int64_t node) {
    long double weight = 1;
    for (int a = 0; a < grid->axes && weight != 0; node /= grid->axis[a++].nodes) {
        const crux_grid_axis *axis = &grid->axis[a];
        const long double distance =
            axis->step > 0 ? (BEFORE(x, i, a) - axis->origin) / axis->step - node % axis->nodes : 0;
        weight *= axis->cubic ? keys(distance) : fabsl(distance) < 0.5L;
    }
    return weight;
}

struct points {
    struct operand *x, *first, *weights, *order;
    crux_stencil stencil;
};

static struct points make_points(struct trial *t, const crux_grid *grid, int64_t rows) {
    struct points p = {.x = trial_operand(t, CRUX_FLOAT64, rows, grid->axes, 0)};
    p.first = trial_operand(t, CRUX_INT32, rows, 1, 0);
    p.order = trial_operand(t, CRUX_INT64, rows, 1, 0);
    if (crux_grid_weights(grid) > 0) p.weights = trial_operand(t, t->type, crux_grid_weights(grid), rows, 0);
    p.stencil = (crux_stencil){p.first->tile, p.weights ? p.weights->tile : crux_no_tile, p.order->tile};
    return p;
}

static struct points located_points(struct trial *t, const crux_grid *grid, int64_t rows) {
    const struct points p = make_points(t, grid, rows);
    crux_submit_grid_locate(t->sequence, grid, p.x->tile, p.stencil);
    return p;
}

/* The ends of the axis, and points beyond them, which are taken for the ends. */
static void test_locate(struct trial *t) {
    const crux_grid grid = {2, {{2459000.5, 0.25, 12, true}, {0, 2, 3, false}}};
    const double steps[] = {1, 10, 4.375, -3, 1e300, NAN}, held[] = {1, 10, 4.375, 1, 10, 1};
    const struct points p = make_points(t, &grid, CRUX_LEN(steps));
    FOR_ELEMENTS (p.x, i, a) BEFORE(p.x, i, a) = a == 0 ? 2459000.5 + steps[i] / 4 : 1.2 * (double)i - 0.7;
    trial_load(p.x);
    crux_submit_grid_locate(t->sequence, &grid, p.x->tile, p.stencil);
    trial_wait(t);
    const int64_t first[] = {0, 8, 3 + 12, 0 + 12, 8 + 24, 0 + 24};
    FOR_ELEMENTS (p.weights, tap, i) {
        assert_near(AFTER(p.first, i, 0), first[i], 0);
        assert_near(AFTER(p.weights, tap, i), keys(held[i] - (double)(first[i] % 12 + tap)), t->epsilon);
    }
}

static void test_sort(struct trial *t) {
    const crux_grid wide[] = {grids[0], {2, {{-1, 1e-3, 2001, false}, {-1, 1e-3, 2001, false}}}};
    for (int g = 0; g < CRUX_LEN(wide); g++) {
        const struct points p = located_points(t, &wide[g], 601);
        trial_wait(t);
        for (int64_t k = 0; k < p.order->rows; k++) {
            const int64_t key = (int64_t)AFTER(p.order, k, 0);
            assert_in_range(key & UINT32_MAX, 0, p.order->rows - 1);
            assert_near(key >> 32, AFTER(p.first, key & UINT32_MAX, 0), 0);
            assert_true(k == 0 || key > AFTER(p.order, k - 1, 0));
        }
        trial_clear(t);
    }
}

static void test_interpolate(struct trial *t) {
    FOR_GRIDS (grid, CRUX_LEN(grids)) {
        const bool plain = (grid - grids) % 2 == 0;
        const int64_t rows = grid == grids + 1 ? 1031 : 37, nodes = crux_grid_nodes(grid);
        const struct points p = located_points(t, grid, rows);
        const struct operand *field = trial_operand(t, t->type, nodes, COLUMNS, 0),
                             *d = trial_operand(t, t->type, rows, 1, 0);
        const struct operand *x = trial_operand(t, t->type, rows, COLUMNS, 0),
                             *y = trial_operand(t, t->type, rows, COLUMNS, 0);
        crux_submit_grid_interpolate(t->sequence, grid, p.stencil, SOME_COLUMNS, field->tile,
                                     plain ? crux_no_tile : d->tile, plain ? crux_no_tile : x->tile, y->tile);
        trial_wait(t);
        FOR_ELEMENTS (y, i, j) {
            long double sum = plain ? 0 : BEFORE(d, i, 0) * BEFORE(x, i, j);
            for (int64_t node = 0; node < nodes; node++) sum += weight_of(grid, p.x, i, node) * BEFORE(field, node, j);
            assert_near(AFTER(y, i, j), SOME_COLUMNS >> j & 1 ? sum : BEFORE(y, i, j), 16 * t->epsilon);
        }
        trial_clear(t);
    }
}

/* A device's teams are of 1 item on the larger grids, and of up to a whole work group on the smaller. */
static void test_spread(struct trial *t) {
    FOR_GRIDS (grid, CRUX_LEN(grids)) {
        const bool adds = (grid - grids) % 2;
        const int64_t nodes = crux_grid_nodes(grid), rows = nodes < 50 ? 301 : 37;
        const struct points p = located_points(t, grid, rows);
        const struct operand *field = trial_operand(t, t->type, nodes, COLUMNS, 0),
                             *x = trial_operand(t, t->type, rows, COLUMNS, 0);
        crux_submit_grid_spread(t->sequence, grid, p.stencil, SOME_COLUMNS, adds, x->tile, field->tile);
        trial_wait(t);
        FOR_ELEMENTS (field, node, j) {
            long double sum = adds ? BEFORE(field, node, j) : 0, size = 4;
            for (int64_t i = 0; i < rows; i++) {
                const long double term = weight_of(grid, p.x, i, node) * BEFORE(x, i, j);
                sum += term;
                size += fabsl(term);
            }
            assert_near(AFTER(field, node, j), SOME_COLUMNS >> j & 1 ? sum : BEFORE(field, node, j),
                        4 * size * t->epsilon);
        }
        trial_clear(t);
    }
}

/* The lag between two nodes. */
static int64_t lag_between(const crux_grid *grid, int64_t from, int64_t to) {
    const crux_fft_shape m = crux_grid_circulant(grid);
    int64_t lag = 0;
    for (int64_t a = 0, stride = 1; a < grid->axes; stride *= m.n[a++] / 2 + 1) {
        const int64_t n = grid->axis[a].nodes;
        lag += stride * llabs(from % n - to % n);
        from /= n;
        to /= n;
    }
    return lag;
}

static void test_lags(struct trial *t) {
    FOR_GRIDS (grid, CRUX_LEN(grids)) {
        const struct operand *lags = trial_operand(t, CRUX_FLOAT64, crux_grid_lags(grid), grid->axes, 0);
        crux_submit_grid_lags(t->sequence, grid, lags->tile);
        trial_wait(t);
        for (int64_t node = 0; node < crux_grid_nodes(grid); node++)
            for (int64_t a = 0, rest = node; a < grid->axes; rest /= grid->axis[a++].nodes)
                assert_near(AFTER(lags, lag_between(grid, 0, node), a),
                            (double)(rest % grid->axis[a].nodes) * grid->axis[a].step, 0);
        trial_clear(t);
    }
}

/* A sample of the eigenvalues, as sums of cosines. */
static void test_spectrum(struct trial *t) {
    FOR_GRIDS (grid, spares_plans(t) ? 1 : CRUX_LEN(grids)) {
        const crux_fft_shape m = crux_grid_circulant(grid);
        const int64_t lags = crux_grid_lags(grid);
        const struct operand *kernel = trial_operand(t, t->type, lags, 1, 0),
                             *values = trial_operand(t, t->type, lags, 1, 0);
        const struct operand *inverse = trial_operand(t, t->type, lags, 1, 0);
        crux_submit_grid_spectrum(t->sequence, grid, kernel->tile, values->tile, 0.3, inverse->tile);
        trial_wait(t);
        for (int64_t k = lags - 1; k >= 0; k -= lags / 16 + 1) {
            long double sum = 0;
            for (int64_t lag = 0; lag < lags; lag++) {
                long double term = BEFORE(kernel, lag, 0);
                for (int64_t a = 0, stride = 1; a < grid->axes; stride *= m.n[a++] / 2 + 1) {
                    const int64_t l = lag / stride % (m.n[a] / 2 + 1), f = k / stride % (m.n[a] / 2 + 1);
                    term *= (2 * l % m.n[a] ? 2 : 1) * cosl(2 * M_PIl * (l * f % m.n[a]) / m.n[a]);
                }
                sum += term;
            }
            assert_near(AFTER(values, k, 0), sum, 16 * sqrtl(crux_fft_value_rows(m)) * t->epsilon);
            assert_near(AFTER(inverse, k, 0) * (fmaxl(0, AFTER(values, k, 0)) + 0.3), 1, 4 * t->epsilon);
        }
        trial_clear(t);
    }
}

static void test_convolve(struct trial *t) {
    FOR_GRIDS (grid, spares_plans(t) ? 1 : CRUX_LEN(grids)) {
        const int64_t lags = crux_grid_lags(grid), nodes = crux_grid_nodes(grid);
        const struct operand *kernel = trial_operand(t, t->type, lags, 1, 0),
                             *values = trial_operand(t, t->type, lags, 1, 0);
        const struct operand *field = trial_operand(t, t->type, nodes, spares_plans(t) ? 1 : 3, 0);
        crux_submit_grid_spectrum(t->sequence, grid, kernel->tile, values->tile, 0, crux_no_tile);
        crux_submit_grid_convolve(t->sequence, grid, values->tile, SOME_COLUMNS, field->tile);
        trial_wait(t);
        FOR_ELEMENTS (field, i, j) {
            long double sum = 0;
            for (int64_t k = 0; k < nodes; k++) sum += BEFORE(kernel, lag_between(grid, i, k), 0) * BEFORE(field, k, j);
            assert_near(AFTER(field, i, j), SOME_COLUMNS >> j & 1 ? sum : BEFORE(field, i, j),
                        8 * sqrtl(nodes) * t->epsilon);
        }
        trial_clear(t);
    }
}

static void test_correlate(struct trial *t) {
    FOR_GRIDS (grid, spares_plans(t) ? 1 : CRUX_LEN(grids)) {
        const int64_t nodes = crux_grid_nodes(grid), columns = spares_plans(t) ? 1 : 3;
        const struct operand *u = trial_operand(t, t->type, nodes, columns, 0),
                             *v = trial_operand(t, t->type, nodes, columns, 0);
        const struct operand *slopes = trial_operand(t, t->type, crux_grid_lags(grid), 1, 0);
        crux_submit_grid_correlate(t->sequence, grid, u->tile, v->tile, slopes->tile);
        trial_wait(t);
        FOR_ELEMENTS (slopes, lag, j) BEFORE(slopes, lag, j) = 0;
        FOR_ELEMENTS (u, i, j)
            for (int64_t k = 0; k < nodes; k++)
                BEFORE(slopes, lag_between(grid, i, k), 0) += BEFORE(u, i, j) * BEFORE(v, k, j);
        FOR_ELEMENTS (slopes, lag, j)
            assert_near(AFTER(slopes, lag, j), BEFORE(slopes, lag, j), 16 * sqrtl(nodes * columns) * t->epsilon);
        trial_clear(t);
    }
}

const struct codelet_test grid_tests[] = {
    {"grid_locate", test_locate},     {"grid_sort", test_sort},           {"grid_interpolate", test_interpolate},
    {"grid_spread", test_spread},     {"grid_lags", test_lags},           {"grid_spectrum", test_spectrum},
    {"grid_convolve", test_convolve}, {"grid_correlate", test_correlate}, {0}};
