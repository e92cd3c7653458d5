/* SPDX-License-Identifier: BSD-3-Clause */
/* The Gaussian-process codelets on stored matrices. */
#include "tests/codelets/gp_reference.h"

static void test_features(struct trial *t) {
    struct model m;
    gp_make_model(&m, PROGRAMS - 1);
    m.input[0].origin = 0; /* Millions of periods away. */
    m.input[0].period = 0.25;
    const struct points p = gp_make_points(t, &m, 301);
    trial_wait(t);
    for (int64_t i = 0; i < p.x->rows; i++) {
        const long double angle = M_PIl * fmodl(BEFORE(p.x, i, 0) / 0.25L, 2);
        assert_near(AFTER(p.features, i, 0), sinl(angle) / m.input[0].length, 2 * t->epsilon);
        assert_near(AFTER(p.features, i, 1), cosl(angle), 2 * t->epsilon);
        assert_near(AFTER(p.features, i, 8), (BEFORE(p.x, i, 0) - EPOCH) / m.input[2].length, t->epsilon);
    }
}

static void check_kernel(struct trial *t, const struct model *m, int64_t rows, int64_t columns) {
    const struct points a = gp_make_points(t, m, rows), b = gp_make_points(t, m, columns);
    const struct operand *cross = trial_operand(t, t->type, rows, columns, 0);
    const struct operand *lower = trial_operand(t, t->type, columns, columns, 0);
    const struct operand *latent = trial_operand(t, t->type, columns, columns, 0);
    const struct operand *variance = trial_operand(t, t->type, columns, 1, 0);
    crux_submit_gp_kernel(t->sequence, &m->program, a.features->tile, b.features->tile, cross->tile);
    crux_submit_gp_kernel_lower(t->sequence, &m->program, b.features->tile, (crux_gp_noise){true, 0.25, variance->tile},
                                lower->tile);
    crux_submit_gp_kernel_lower(t->sequence, &m->program, b.features->tile, (crux_gp_noise){0}, latent->tile);
    trial_wait(t);
    const long double tolerance = 24 * t->epsilon;
    FOR_ELEMENTS (cross, i, j) assert_near(AFTER(cross, i, j), gp_definition(m, a.x, i, b.x, j, false), tolerance);
    FOR_ELEMENTS (lower, i, j) {
        const long double noise = i == j ? 0.25 + BEFORE(variance, i, 0) : 0;
        assert_near(AFTER(lower, i, j), i >= j ? gp_definition(m, b.x, i, b.x, j, i == j) + noise : 0, tolerance);
        assert_near(AFTER(latent, i, j), i >= j ? gp_definition(m, b.x, i, b.x, j, false) : 0, tolerance);
    }
    trial_clear(t);
}

static void test_kernel(struct trial *t) {
    struct model m;
    for (int which = 0; which < PROGRAMS; which++) {
        gp_make_model(&m, which);
        check_kernel(t, &m, 1, 1);
        check_kernel(t, &m, 271, 37);
    }
    for (crux_gp_kind kind = CRUX_GP_RBF; kind <= CRUX_GP_MATERN52; kind++) { /* Far apart is 0, and never a NaN. */
        gp_make_model(&m, (int)kind - CRUX_GP_WHITE);
        m.input[0].length = 1e-25;
        check_kernel(t, &m, 17, 5);
    }
}

static void test_variance(struct trial *t) {
    struct model m;
    for (int which = 0; which < PROGRAMS; which++) {
        gp_make_model(&m, which);
        const struct points p = gp_make_points(t, &m, 301);
        const struct operand *out = trial_operand(t, t->type, 301, 2, 0);
        crux_submit_gp_variance(t->sequence, &m.program, p.features->tile, out->tile);
        trial_wait(t);
        for (int64_t i = 0; i < out->rows; i++) {
            const long double latent = gp_definition(&m, p.x, i, p.x, i, false);
            assert_near(AFTER(out, i, 0), latent, 16 * t->epsilon);
            assert_near(AFTER(out, i, 1), gp_definition(&m, p.x, i, p.x, i, true) - latent, 16 * t->epsilon);
        }
        trial_clear(t);
    }
}

static void check_gradient(struct trial *t, const struct model *m, int64_t rows, int64_t columns, bool lower) {
    const struct points a = gp_make_points(t, m, rows), b = lower ? a : gp_make_points(t, m, columns);
    const struct operand *inverse = trial_operand(t, t->type, rows, columns, 0);
    const struct operand *alpha_a = trial_operand(t, t->type, rows, 1, 0);
    const struct operand *alpha_b = lower ? alpha_a : trial_operand(t, t->type, columns, 1, 0);
    const struct operand *sums = trial_operand(t, CRUX_FLOAT64, crux_gp_slots(&m->program), 1, 0);
    crux_submit_gp_gradient(t->sequence, &m->program, inverse->tile, a.features->tile,
                            lower ? crux_no_tile : b.features->tile, alpha_a->tile,
                            lower ? crux_no_tile : alpha_b->tile, sums->tile);
    trial_wait(t);
    for (int slot = 0; slot < sums->rows; slot++) {
        long double sum = BEFORE(sums, slot, 0), size = 1;
        FOR_ELEMENTS (inverse, i, j) {
            if (lower && i < j) continue;
            const long double weight = BEFORE(alpha_a, i, 0) * BEFORE(alpha_b, j, 0) - BEFORE(inverse, i, j);
            const long double term =
                weight * gp_derivative(&m->program, (struct pair){a.x, b.x, i, j, lower && i == j, slot, 1});
            sum += lower && i == j ? term / 2 : term;
            size += fabsl(term);
        }
        assert_near(AFTER(sums, slot, 0), sum, size * (4 * t->epsilon + 1e-11L)); /* The differences' own error. */
    }
    trial_clear(t);
}

static void test_gradient(struct trial *t) {
    struct model m;
    for (int which = 0; which < PROGRAMS; which++) {
        gp_make_model(&m, which);
        check_gradient(t, &m, 291, 2, false);
        check_gradient(t, &m, 19, 19, true);
    }
    gp_make_model(&m, CRUX_GP_MATERN12 - CRUX_GP_WHITE);
    check_gradient(t, &m, 263, 263, true); /* Several work groups, and several blocks a column. */
}

static void test_variance_gradient(struct trial *t) {
    struct model m;
    for (int which = 0; which < PROGRAMS; which++) {
        make_model(&m, which);
        const struct points p = make_points(t, &m, which == PROGRAMS - 1 ? 271 : 3);
        const struct operand *slopes = trial_operand(t, t->type, p.x->rows, 2, 0);
        const struct operand *sums = trial_operand(t, CRUX_FLOAT64, crux_gp_slots(&m.program), 1, 0);
        crux_submit_gp_variance_gradient(t->sequence, &m.program, p.features->tile, slopes->tile, sums->tile);
        trial_wait(t);
        for (int slot = 0; slot < sums->rows; slot++) {
            const bool left_out = slot >= crux_gp_slot_length(&m.program, 0) && slot < sums->rows - 1;
            long double sum = BEFORE(sums, slot, 0), size = 1;
            for (int64_t i = 0; !left_out && i < p.x->rows; i++) {
                const long double latent = derivative(&m.program, (struct pair){p.x, p.x, i, i, false, slot, 1});
                const long double whole = derivative(&m.program, (struct pair){p.x, p.x, i, i, true, slot, 1});
                sum += BEFORE(slopes, i, 0) * latent + BEFORE(slopes, i, 1) * (whole - latent);
                size += whole;
            }
            assert_near(AFTER(sums, slot, 0), sum, size * (4 * t->epsilon + 1e-11L));
        }
        trial_clear(t);
    }
}

/* ---- The likelihood, by Gaussian elimination of the bordered matrix [A S; S^T 0], where S = [H y] ---- */

enum { MOST_ROWS = 37, MOST_SIDES = 3, MOST_LINKS = 6 };

struct problem {
    const struct model *model;
    crux_gp_linked linked;
    const struct operand *x, *sides, *variance;
};

static long double log_likelihood_at(const struct problem *p, const long double *point) {
    struct model m = *p->model;
    double noise = p->linked.noise;
    m.program.op = m.op, m.program.input = m.input;
    for (const crux_gp_link *link = p->linked.link; link < p->linked.link + p->linked.links; link++) {
        const int slot = link->slot, k = slot / 2 - m.program.ops;
        double *number = slot == crux_gp_slot_diagonal(&m.program) ? &noise
                         : k >= 0 ? (slot % 2 ? &m.input[k].period : &m.input[k].length)
                                  : (slot % 2 ? &m.op[slot / 2].alpha : &m.op[slot / 2].coefficient);
        *number = (double)(*number * point[link->parameter] / link->reference);
    }
    long double a[MOST_ROWS + MOST_SIDES][MOST_ROWS + MOST_SIDES] = {{0}}, sum = 0;
    const int64_t n = p->x->rows, last = n + p->sides->columns - 1;
    for (int64_t j = 0; j < n; j++) {
        for (int64_t i = j; i < n; i++) a[i][j] = covariance(&m, p->x, i, p->x, j, i == j);
        for (int64_t i = n; i <= last; i++) a[i][j] = BEFORE(p->sides, j, i - n);
        a[j][j] += noise + p->linked.jitter + (p->variance ? BEFORE(p->variance, j, 0) : 0);
    }
    for (int64_t k = 0; k < last; k++) {
        if (k < n) sum += logl(2 * M_PIl * a[k][k]);
        for (int64_t i = k + 1; i <= last; i++)
            for (int64_t j = k + 1; j <= i; j++) a[i][j] -= a[i][k] * a[j][k] / a[k][k];
    }
    return p->linked.offset + (a[last][last] - sum) / 2;
}

/* Of the points, the second has a negative parameter, and the third no factor. */
static void check_likelihood(struct trial *t, int64_t rows, int64_t width, bool has_variance) {
    enum { DIMENSION = 5, POINTS = 6 };
    struct model m;
    make_model(&m, PROGRAMS - 1);
    const crux_gp_program *program = &m.program;
    const crux_gp_link links[MOST_LINKS] = {
        {crux_gp_slot_diagonal(program), 0, 2},    {crux_gp_slot_coefficient(0), 1, 3},
        {crux_gp_slot_period(program, 1), 2, 1.5}, {crux_gp_slot_length(program, 2), 3, 2},
        {crux_gp_slot_length(program, 8), 3, 2.5}, {crux_gp_slot_alpha(7), 4, 1}};
    struct operand *points = trial_operand(t, CRUX_FLOAT64, DIMENSION, POINTS, 0);
    struct operand *variance = has_variance ? trial_operand(t, CRUX_FLOAT64, rows, 1, 0) : NULL;
    const struct problem p = {&m,
                              {program, 1.3, MOST_LINKS, links, 0.25, -4},
                              make_points(t, &m, rows).x,
                              trial_operand(t, CRUX_FLOAT64, rows, width, 0),
                              variance};
    const struct operand *logp = trial_operand(t, CRUX_FLOAT64, 1, POINTS, 0);
    const struct operand *gradient = trial_operand(t, CRUX_FLOAT64, DIMENSION, POINTS, 0);
    FOR_ELEMENTS (points, i, j) BEFORE(points, i, j) += 2.5L;
    BEFORE(points, 3, 1) = -1;
    BEFORE(points, 0, 2) = -1e3;
    trial_load(points);
    crux_submit_gp_likelihood(t->sequence, &p.linked, p.x->tile, p.sides->tile,
                              variance ? variance->tile : crux_no_tile, points->tile, logp->tile, gradient->tile);
    assert_int_equal(trial_wait(t), CRUX_OK);
    FOR_ELEMENTS (points, i, j) {
        if (j == 1 || j == 2) {
            assert_true(AFTER(logp, 0, j) == -INFINITY && AFTER(gradient, i, j) == 0);
            continue;
        }
        if (i == 0) assert_near(AFTER(logp, 0, j), log_likelihood_at(&p, &BEFORE(points, 0, j)), 1e-12L * rows);
        if (j != POINTS - 1) continue;
        const long double step = 0x1p-18L;
        long double moved[DIMENSION];
        memcpy(moved, &BEFORE(points, 0, j), sizeof moved);
        moved[i] += step;
        const long double above = log_likelihood_at(&p, moved);
        moved[i] -= 2 * step;
        assert_near(AFTER(gradient, i, j), (above - log_likelihood_at(&p, moved)) / (2 * step), 1e-8L);
    }
    trial_clear(t);
}

static void test_likelihood(struct trial *t) {
    check_likelihood(t, 2, 1, false);
    check_likelihood(t, MOST_ROWS, MOST_SIDES, true);
}

const struct codelet_test gp_tests[] = {{"gp_likelihood", test_likelihood},
                                        {"gp_features", test_features},
                                        {"gp_kernel", test_kernel},
                                        {"gp_variance", test_variance},
                                        {"gp_gradient", test_gradient},
                                        {"gp_variance_gradient", test_variance_gradient},
                                        {0}};
