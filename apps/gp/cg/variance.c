/* SPDX-License-Identifier: BSD-3-Clause */
/* The choice among the variances. Two estimates are cheap: the pivots' is good for smooth, densely sampled data, and
 * the neighbours' for rough data. A few rows are solved to tell which is better here, and whether it is good enough. */
#include "apps/gp/cg/state.h"

#include "base/size.h"

#include <crux/random.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* An estimate whose deviations are further off gives way to solving every row, if there are no more than so many. */
static const double GOOD_ENOUGH = 0.02;
enum { CHECKS = 16, MOST_SOLVED = 1024 };

struct checks {
    int64_t row[CHECKS];
    double prior[CHECKS], solved[CHECKS];
    double *x;
};

struct ranked {
    double estimate;
    int64_t row;
};

static int compare_ranked(const void *first, const void *second) {
    const struct ranked *a = first, *b = second;
    if (a->estimate != b->estimate) return a->estimate < b->estimate ? -1 : 1;
    return (a->row > b->row) - (a->row < b->row);
}

/* One seeded row from each sixteenth of them by their estimate, so that both the well and the poorly known are seen. */
static crux_status choose_checks(const struct gp_problem *problem, struct cg_tests tests, const double *estimate,
                                 struct checks *checks) {
    struct ranked *order = crux_allocate(tests.rows, sizeof *order);
    checks->x = crux_allocate(CHECKS * problem->columns, sizeof *checks->x);
    const crux_status status = crux_agree(problem->group, order && checks->x ? CRUX_OK : CRUX_ERR_MEMORY);
    if (order && checks->x && status == CRUX_OK) {
        for (int64_t i = 0; i < tests.rows; i++) order[i] = (struct ranked){estimate[i], i};
        qsort(order, tests.rows, sizeof *order, compare_ranked);
        for (int64_t c = 0; c < CHECKS; c++) {
            const int64_t from = c * tests.rows / CHECKS, to = (c + 1) * tests.rows / CHECKS;
            const double draw = crux_random_uniform(problem->seed, crux_random_stream("gp.checks"), c);
            const int64_t row = checks->row[c] = order[from + (int64_t)(draw * (double)(to - from))].row;
            checks->prior[c] = tests.prior[row];
            checks->solved[c] = estimate[row];
            memcpy(checks->x + c * problem->columns, tests.x + row * problem->columns,
                   problem->columns * sizeof *checks->x);
        }
    }
    free(order);
    return status;
}

/* The largest relative error of the deviations. `estimate` is of all rows, or of the checks alone. */
static double error_of(const struct checks *checks, const double *estimate, bool of_all) {
    double worst = 0;
    for (int c = 0; c < CHECKS; c++) {
        const double value = estimate[of_all ? checks->row[c] : c];
        if (value == checks->solved[c]) continue;
        const double error = fabs(sqrt(value / checks->solved[c]) - 1);
        worst = fmax(worst, isfinite(error) ? error : 1);
    }
    return worst;
}

/* Leaves the better estimate in `out`. */
static crux_status estimate(struct gp_solver_state *state, struct cg_tests tests, struct checks *checks,
                            struct gp_prediction *out) {
    const struct gp_system *system = &state->system;
    double nearby[CHECKS];
    CRUX_TRY(choose_checks(&system->problem, tests, out->variance, checks));
    CRUX_TRY(cg_solved_variances(state, (struct cg_tests){CHECKS, checks->x, checks->prior}, checks->solved, out));
    CRUX_TRY(gp_neighbour_variances(system, CHECKS, checks->x, nearby));
    if (error_of(checks, nearby, false) < error_of(checks, out->variance, true))
        CRUX_TRY(gp_neighbour_variances(system, tests.rows, tests.x, out->variance));
    out->sd_error = fmax(out->sd_error, error_of(checks, out->variance, true));
    return CRUX_OK;
}

crux_status cg_variances(struct gp_solver_state *state, struct cg_tests tests, struct gp_prediction *out) {
    const bool solves_all = out->exact || tests.rows <= CHECKS;
    out->sd_error = 0;
    out->cg = (struct gp_iteration){0};
    CRUX_TRY(cg_expect_rows(state, solves_all ? tests.rows : CHECKS));
    CRUX_TRY(cg_pivot_variances(state, tests, out->variance));
    if (!solves_all) {
        struct checks checks = {0};
        const crux_status status = estimate(state, tests, &checks, out);
        free(checks.x);
        if (status != CRUX_OK || out->sd_error <= GOOD_ENOUGH || tests.rows > MOST_SOLVED) return status;
        out->sd_error = 0;
    }
    return cg_solved_variances(state, tests, out->variance, out);
}
