/* SPDX-License-Identifier: BSD-3-Clause */
/* An estimate that fails mostly does so in a few rows, in a gap or beyond the data, which rows taken at random would
 * miss. So only some checks are typical rows. The others are suspects, for which an estimate is most in doubt, and
 * oddities, whose two estimates are least like those of any row that is checked. */
#include "apps/gp/cg/checks.h"

#include "base/size.h"

#include <crux/random.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>

enum { TYPICAL = 4 };

/* A test row. The squared distances are to the nearest check. */
struct candidate {
    int64_t row;
    double size, gap;     /* The logarithms of the pivots' estimate, and of the neighbours' over that. */
    double local, pivots; /* Each estimate's doubt, as a share of it. */
    double unlike, apart; /* In size and gap; and in x over its spread, up to 1. */
};

struct choice {
    const struct gp_problem *problem;
    struct cg_tests tests;
    struct candidate *all;
    struct cg_checks *checks;
};

static struct candidate candidate_at(struct cg_tests tests, struct cg_estimates e, int64_t i) {
    const double least = fmax(DBL_MIN, DBL_EPSILON * tests.prior[i]);
    const double pivots = fmax(least, e.pivots.variance[i]);
    struct candidate c = {.row = i, .size = log(pivots), .unlike = INFINITY, .apart = 1};
    if (!e.local.variance) return c;
    const double local = fmax(least, e.local.variance[i]);
    c.gap = log(local / pivots);
    c.local = e.local.doubt[i] / local;
    c.pivots = pivots < local ? e.pivots.doubt[i] / pivots : 0; /* Else it has given way to the other. */
    return c;
}

static int compare_sizes(const void *first, const void *second) {
    const struct candidate *a = first, *b = second;
    if (a->size != b->size) return a->size < b->size ? -1 : 1;
    return (a->row > b->row) - (a->row < b->row);
}

static void measure_from(const struct choice *choice, struct candidate check) {
    const int64_t width = choice->problem->columns;
    const double *x = choice->tests.x;
    for (struct candidate *c = choice->all; c < choice->all + choice->tests.rows; c++) {
        double apart = 0;
        for (int64_t k = 0; k < width; k++)
            apart += pow((x[c->row * width + k] - x[check.row * width + k]) / choice->problem->spread[k], 2);
        c->apart = fmin(c->apart, apart);
        c->unlike = fmin(c->unlike, pow(c->size - check.size, 2) + pow(c->gap - check.gap, 2));
    }
}

static void take(const struct choice *choice, const struct candidate *check) {
    choice->checks->row[choice->checks->count++] = check->row;
    measure_from(choice, *check);
}

/* One seeded row from each quarter of them by size. */
static void take_typical(const struct choice *choice) {
    const int64_t rows = choice->tests.rows;
    qsort(choice->all, rows, sizeof *choice->all, compare_sizes);
    for (int64_t c = 0; c < TYPICAL; c++) {
        const int64_t from = c * rows / TYPICAL, to = (c + 1) * rows / TYPICAL;
        const double draw = crux_random_uniform(choice->problem->seed, crux_random_stream("gp.checks"), c);
        take(choice, &choice->all[from + (int64_t)(draw * (double)(to - from))]);
    }
}

/* The root is mild: it keeps the suspects from crowding one place, and still lets a much worse one stand close by. */
static double local_suspicion(const struct candidate *c) { return c->local * sqrt(sqrt(c->apart)); }
static double pivot_suspicion(const struct candidate *c) { return c->pivots * sqrt(sqrt(c->apart)); }
static double oddity(const struct candidate *c) { return c->unlike; }

/* They take turns, and a suspicion passes if no row has any. */
static double (*const scores[])(const struct candidate *) = {local_suspicion, pivot_suspicion, local_suspicion,
                                                             pivot_suspicion, oddity};

static void take_highest(const struct choice *choice, double (*score)(const struct candidate *)) {
    const struct candidate *best = choice->all;
    for (const struct candidate *c = best; c < choice->all + choice->tests.rows; c++)
        if (score(c) > score(best)) best = c;
    if (score == oddity || score(best) > 0) take(choice, best);
}

static void choose(const struct choice *choice, struct cg_estimates estimates) {
    const struct cg_checks *checks = choice->checks;
    const int end = checks->count + CG_CHECKS;
    for (int64_t i = 0; i < choice->tests.rows; i++) {
        struct candidate *c = &choice->all[i];
        *c = candidate_at(choice->tests, estimates, i);
        if (checks->count > 0) *(checks->local ? &c->pivots : &c->local) = 0;
    }
    for (int c = 0; c < checks->count; c++) measure_from(choice, choice->all[checks->row[c]]);
    if (checks->count == 0) take_typical(choice);
    for (int turn = 0; checks->count < end; turn++) take_highest(choice, scores[turn % CRUX_LEN(scores)]);
}

crux_status cg_add_checks(const struct gp_problem *problem, struct cg_tests tests, struct cg_estimates estimates,
                          struct cg_checks *checks) {
    const struct choice choice = {problem, tests, crux_allocate(tests.rows, sizeof *choice.all), checks};
    const crux_status status = crux_agree(problem->group, choice.all ? CRUX_OK : CRUX_ERR_MEMORY);
    if (choice.all && status == CRUX_OK) choose(&choice, estimates);
    free(choice.all);
    crux_group_broadcast(problem->group, 0, checks, sizeof *checks); /* Ranks may round differently. */
    return status;
}
