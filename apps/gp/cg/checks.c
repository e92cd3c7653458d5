/* SPDX-License-Identifier: BSD-3-Clause */
/* An estimate that fails mostly does so in a few rows, in a gap or beyond the data, which rows taken at random would
 * miss. So only some checks are typical rows. The others are suspects, whose neighbours seem to leave the most out, and
 * oddities, whose two estimates are least like those of any row that is checked. */
#include "apps/gp/cg/checks.h"

#include "base/size.h"

#include <crux/random.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>

enum { TYPICAL = 4, SUSPECTS = 8 };

/* A test row. The squared distances are to the nearest check. */
struct candidate {
    int64_t row;
    double size, gap;     /* The logarithms of the pivots' estimate, and of the neighbours' over that. */
    double doubt;         /* Its excess, as a share of the neighbours' estimate. */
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
    const double pivots = fmax(least, e.pivots[i]), local = e.local ? fmax(least, e.local[i]) : pivots;
    return (struct candidate){i, log(pivots), log(local / pivots), e.local ? e.excess[i] / local : 0, INFINITY, 1};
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
static double suspicion(const struct candidate *c) { return c->doubt * sqrt(sqrt(c->apart)); }
static double oddity(const struct candidate *c) { return c->unlike; }

static void take_highest(const struct choice *choice, double (*score)(const struct candidate *)) {
    const struct candidate *best = choice->all;
    for (const struct candidate *c = best; c < choice->all + choice->tests.rows; c++)
        if (score(c) > score(best)) best = c;
    take(choice, best);
}

static void choose(const struct choice *choice, struct cg_estimates estimates) {
    const struct cg_checks *checks = choice->checks;
    const int end = checks->count + CG_CHECKS;
    for (int64_t i = 0; i < choice->tests.rows; i++) choice->all[i] = candidate_at(choice->tests, estimates, i);
    for (int c = 0; c < checks->count; c++) measure_from(choice, choice->all[checks->row[c]]);
    if (checks->count == 0) take_typical(choice);
    for (int c = 0; estimates.local && c < SUSPECTS; c++) take_highest(choice, suspicion);
    while (checks->count < end) take_highest(choice, oddity);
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
