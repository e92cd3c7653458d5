/* SPDX-License-Identifier: BSD-3-Clause */
/* The minimisers, on functions whose minima are known. */
#include "tests/gp/support.h"

#include "graphs/infer/minimize.h"

struct trouble {
    double wall;  /* The function fails beyond this x[0]. */
    double noise; /* Added to its value and its gradient. */
    uint64_t calls, stop_at;
};

static crux_status rosenbrock(void *data, const double *x, double *value, double *gradient) {
    struct trouble *t = data;
    if (++t->calls == t->stop_at) return CRUX_FAIL(CRUX_ERR_INTERRUPTED, "interrupted");
    const double valley = x[1] - x[0] * x[0];
    *value = x[0] > t->wall ? NAN
                            : 100 * valley * valley + (1 - x[0]) * (1 - x[0]) + t->noise * gp_test_normal(3 * t->calls);
    gradient[0] = -400 * x[0] * valley - 2 * (1 - x[0]) + t->noise * gp_test_normal(3 * t->calls + 1);
    gradient[1] = 200 * valley + t->noise * gp_test_normal(3 * t->calls + 2);
    return CRUX_OK;
}

static const double start[] = {-1.2, 1}, low[] = {-5, -5}, high[] = {5, 5};
static const crux_minimize_options options = {.gain = 1e-12, .gradient = 1e-6, .rate = 0.02};

static crux_minimizer *minimize(const crux_minimize_method *method, struct trouble *t, const double *upper,
                                const double *unit, int steps) {
    crux_minimizer *m;
    assert_ok(
        crux_minimizer_create(&m, method, &(crux_objective){2, low, upper, unit, rosenbrock, t}, &options, start));
    while (m->stop == CRUX_STOP_NOT_YET && m->steps < steps) assert_ok(crux_minimizer_step(m));
    return m;
}

static void assert_minimum(crux_minimizer *m, double x0, double tolerance) {
    assert_near(m->x[0], x0, tolerance);
    assert_near(m->x[1], x0 * x0, 2 * tolerance);
    crux_minimizer_destroy(&m);
}

static void both_find_the_minimum(void **state) {
    (void)state;
    crux_minimizer *m = minimize(&crux_lbfgs, &(struct trouble){.wall = 9}, high, NULL, 100);
    assert_int_not_equal(m->stop, CRUX_STOP_NOT_YET);
    assert_in_range(m->evaluations, m->steps + 1, 60);
    assert_minimum(m, 1, 1e-5);
    assert_minimum(minimize(&crux_adam, &(struct trouble){.wall = 9}, high, NULL, 20000), 1, 1e-3);
}

static void a_bound_is_met_exactly_in_any_units(void **state) {
    (void)state;
    const double upper[] = {0.3, 5}, unit[] = {0.07, 3};
    for (int adam = 0; adam < 2; adam++) {
        crux_minimizer *m = minimize(adam ? &crux_adam : &crux_lbfgs, &(struct trouble){.wall = 9}, upper, unit, 20000);
        assert_true(m->x[0] == 0.3);
        assert_minimum(m, 0.3, 1e-4);
    }
}

static void a_failed_point_only_shortens_the_step(void **state) {
    (void)state;
    struct trouble t = {.wall = 1.0001};
    assert_minimum(minimize(&crux_lbfgs, &t, high, NULL, 200), 1, 1e-4);
    for (int adam = 0; adam < 2; adam++) { /* With the minimum behind the wall, they stop at the wall. */
        crux_minimizer *m =
            minimize(adam ? &crux_adam : &crux_lbfgs, &(struct trouble){.wall = 0.5}, high, NULL, 20000);
        assert_int_not_equal(m->stop, CRUX_STOP_NOT_YET);
        assert_near(m->x[0], 0.49, 0.01);
        crux_minimizer_destroy(&m);
    }
}

static void rounding_errors_end_the_search_soon(void **state) {
    (void)state;
    crux_minimizer *m = minimize(&crux_lbfgs, &(struct trouble){.wall = 9, .noise = 1e-4}, high, NULL, 200);
    assert_int_not_equal(m->stop, CRUX_STOP_NOT_YET);
    assert_in_range(m->evaluations, 1, 90);
    assert_minimum(m, 1, 0.05);
}

static void a_bad_start_and_an_interruption_are_reported(void **state) {
    (void)state;
    crux_minimizer *m = minimize(&crux_lbfgs, &(struct trouble){.wall = -2}, high, NULL, 200);
    assert_int_equal(m->stop, CRUX_STOP_BAD_START);
    crux_minimizer_destroy(&m);
    struct trouble t = {.wall = 9, .stop_at = 2};
    m = minimize(&crux_lbfgs, &t, high, NULL, 0);
    assert_fails(crux_minimizer_step(m), CRUX_ERR_INTERRUPTED, "interrupted");
    crux_minimizer_destroy(&m);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_find_the_minimum),
        cmocka_unit_test(a_bound_is_met_exactly_in_any_units),
        cmocka_unit_test(a_failed_point_only_shortens_the_step),
        cmocka_unit_test(rounding_errors_end_the_search_soon),
        cmocka_unit_test(a_bad_start_and_an_interruption_are_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
