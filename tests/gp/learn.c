/* SPDX-License-Identifier: BSD-3-Clause */
/* Learning the parameters: optima, units, starts, stages, bounds, and data that have no good optimum. */
#include "tests/gp/support.h"

enum { N = GP_TEST_ROWS };

static void assert_stationary(const crux_gp_model *gp, double tolerance) {
    assert_true(crux_gp_get_report(gp).converged);
    for (int i = 0; i < crux_gp_parameter_count(gp); i++) {
        crux_gp_parameter p;
        assert_ok(crux_gp_get_parameter(gp, i, &p));
        if (p.free && !p.at_bound) assert_near(crux_gp_gradient(gp)[i], 0, tolerance);
    }
}

static void every_method_and_solver_finds_one_optimum(void **state) {
    (void)state;
    struct gp_test_table table;
    const crux_gp_data data = gp_test_table(&table);
    const char *kernel = "matern52(on=time)";
    crux_gp_model *gp = REFERENCE_MODEL(&data, "kernel", kernel);
    gp_test_learn(gp);
    assert_stationary(gp, 1e-3);
    assert_close(gp_test_parameter(gp, "noise").value, 0.01, 0.5);
    assert_string_equal(crux_gp_get_report(gp).optimize.method, "lbfgs");
    crux_gp_model *others[] = {EXACT_MODEL(&data, "kernel", kernel, "optimize.starts", "5"),
                               EXACT_MODEL(&data, "kernel", kernel, "precision", "float32"),
                               REFERENCE_MODEL(&data, "kernel", kernel, "optimize.method", "adam")};
    for (int m = 0; m < CRUX_LEN(others); m++) {
        gp_test_learn(others[m]);
        assert_true(crux_gp_get_report(others[m]).converged);
        assert_near(crux_gp_log_likelihood(others[m]), crux_gp_log_likelihood(gp), m == 0 ? 1e-6 : 0.01);
        crux_gp_destroy(&others[m]);
    }
    crux_gp_destroy(&gp);
}

static void units_do_not_matter(void **state) {
    (void)state;
    struct gp_test_table table;
    const crux_gp_data data = gp_test_table(&table);
    const char *kernel = "rbf(on=time)*periodic(on=time) + linear(on=airmass)";
    crux_gp_model *gp = REFERENCE_MODEL(&data, "kernel", kernel);
    for (int i = 0; i < N; i++) {
        table.x[i][0] = 3e7 * table.x[i][0] + 1e9;
        table.x[i][1] *= 1e-9;
        table.y[i] *= 1e-6;
    }
    crux_gp_model *scaled = REFERENCE_MODEL(&data, "kernel", kernel);
    gp_test_learn(gp);
    gp_test_learn(scaled);
    assert_close(gp_test_parameter(gp, "periodic_1.period").value, 2 * M_PI, 0.02);
    assert_near(crux_gp_log_likelihood(scaled), crux_gp_log_likelihood(gp) - N * log(1e-6), 1e-5);
    assert_close(gp_test_parameter(scaled, "periodic_1.period").value,
                 3e7 * gp_test_parameter(gp, "periodic_1.period").value, 1e-5);
    assert_close(gp_test_parameter(scaled, "noise").value, 1e-12 * gp_test_parameter(gp, "noise").value, 1e-3);
    crux_gp_destroy(&gp);
    crux_gp_destroy(&scaled);
}

static void several_starts_see_what_one_calls_noise(void **state) {
    (void)state;
    enum { ROWS = 200 };
    double x[ROWS], y[ROWS], noise[2];
    for (int i = 0; i < ROWS; i++) x[i] = i, y[i] = 0.1 * i + sin(0.6 * i) + 0.05 * gp_test_normal((uint64_t)i);
    for (int several = 0; several < 2; several++) {
        crux_gp_model *gp = EXACT_MODEL(&((crux_gp_data){.rows = ROWS, .columns = 1, .x = x, .y = y}),
                                        "optimize.starts", several ? "3" : "1");
        gp_test_learn(gp);
        noise[several] = gp_test_parameter(gp, "noise").value;
        crux_gp_destroy(&gp);
    }
    assert_close(noise[0], 0.5, 0.2);
    assert_true(noise[1] < 0.01);
}

static void bounds_hold_and_are_explained(void **state) {
    (void)state;
    struct gp_test_table table;
    crux_gp_data data = gp_test_table(&table);
    for (int i = 0; i < N; i++) table.y[i] = sin(table.x[i][0]), table.y_error[i] = 0.1;
    data.y_error = table.y_error;
    crux_gp_model *gp = REFERENCE_MODEL(&data, "kernel", "within(0.01, 0.001, 0.03)*rbf(length=[fixed(2), 1])");
    gp_test_learn(gp);
    assert_true(gp_test_parameter(gp, "scale_1").value == 0.03 && gp_test_parameter(gp, "scale_1").at_bound);
    assert_true(gp_test_parameter(gp, "rbf_1.length.time").value == 2);
    assert_true(gp_test_warns(gp, "larger value than within() allows"));
    assert_ok(crux_gp_set_option(gp, "kernel", "rbf(ard)"));
    assert_null(crux_gp_warning_at(gp, 0));
    gp_test_learn(gp);
    assert_true(gp_test_warns(gp, "airmass has no effect") && gp_test_warns(gp, "y_error explains"));
    crux_gp_destroy(&gp);
}

static void too_few_steps_are_reported(void **state) {
    (void)state;
    struct gp_test_table table;
    const crux_gp_data data = gp_test_table(&table);
    crux_gp_model *gp = REFERENCE_MODEL(&data, "optimize.steps", "1");
    gp_test_learn(gp);
    assert_false(crux_gp_get_report(gp).converged);
    assert_ok(crux_gp_set_option(gp, "optimize.method", "none"));
    const double before = crux_gp_log_likelihood(gp);
    gp_test_learn(gp);
    assert_true(crux_gp_get_report(gp).converged && crux_gp_log_likelihood(gp) == before);
    assert_int_equal(crux_gp_get_report(gp).optimize.evaluations, 0);
    crux_gp_destroy(&gp);
}

struct seen {
    int64_t calls, rows[2]; /* In the search, and after it. */
    int starts;
};

static void watch(void *data, const crux_gp_progress *progress) {
    struct seen *seen = data;
    assert_int_equal(progress->evaluations, seen->calls++);
    seen->rows[progress->start == 0] = progress->rows;
    if (progress->start > seen->starts) seen->starts = progress->start;
}

/* The second column is 1 in a single row, so a subset may lack it. */
static void stages_take_more_rows(void **state) {
    (void)state;
    enum { ROWS = 1100 };
    static double x[ROWS][2], y[ROWS];
    for (uint64_t i = 0; i < ROWS; i++)
        x[i][0] = 10 * gp_test_uniform(i), y[i] = sin(x[i][0]) + 0.1 * gp_test_normal(i);
    x[17][1] = 1;
    const struct {
        const char *rows, *starts;
        int64_t first, last;
    } cases[] = {{"100", "3", 100, 100}, {"all", "1", 1000, ROWS}};
    for (int c = 0; c < CRUX_LEN(cases); c++) {
        crux_gp_model *gp =
            EXACT_MODEL(&((crux_gp_data){.rows = ROWS, .columns = 2, .x = x[0], .y = y}), "kernel", "rbf(on=c0)",
                        "mean", "linear", "optimize.rows", cases[c].rows, "optimize.starts", cases[c].starts);
        struct seen seen = {0};
        crux_gp_watch(gp, watch, &seen);
        gp_test_learn(gp);
        assert_int_equal(seen.rows[0], cases[c].first);
        assert_int_equal(seen.starts, cases[c].starts[0] - '0');
        assert_int_equal(crux_gp_get_report(gp).optimize.rows, cases[c].last);
        assert_int_equal(crux_gp_get_report(gp).optimize.evaluations, seen.calls);
        assert_close(gp_test_parameter(gp, "noise").value, 0.01, 0.4);
        if (cases[c].last == ROWS) assert_stationary(gp, 0.02);
        crux_gp_destroy(&gp);
    }
}

static void a_warm_start_has_no_search(void **state) {
    (void)state;
    struct gp_test_table table;
    const crux_gp_data data = gp_test_table(&table);
    crux_gp_model *earlier = REFERENCE_MODEL(&data, "kernel", "rbf(on=time)", "mean", "linear");
    crux_gp_model *gp = REFERENCE_MODEL(NULL, "mean", "zero");
    gp_test_learn(earlier);
    assert_ok(crux_gp_start_from(gp, earlier));
    assert_ok(crux_gp_set_data(gp, &data));
    struct seen seen = {0};
    crux_gp_watch(gp, watch, &seen);
    gp_test_learn(gp);
    assert_int_equal(seen.starts, 0);
    assert_in_range(seen.calls, 1, 8);
    assert_near(crux_gp_log_likelihood(gp), crux_gp_log_likelihood(earlier), 1e-6);
    crux_gp_destroy(&earlier);
    crux_gp_destroy(&gp);
}

static void degenerate_tables_fit_with_a_warning(void **state) {
    (void)state;
    static const struct {
        double x[4], y[4];
        const char *noise, *mean, *warning;
    } cases[] = {
        {{1, 2, 3, 4}, {0.1, 0.1, 0.1, 0.1}, "auto", "constant", "y is constant"},
        {{1, 2, 3, 4}, {0.1, 0.2, 0.3, 0.4}, "auto", "linear", "equals its mean function"},
        {{5, 5, 5, 5}, {1, 3, 2, 4}, "auto", "linear", "c0 is constant"},
        {{1, 1, 3, 4}, {1, 1, 2, 4}, "fixed(0)", "constant", "jitter"},
        {{1, 1, 3, 4}, {1, 3, 2, 4}, "fixed(0)", "constant", "jitter"},
    };
    for (int c = 0; c < 2 * CRUX_LEN(cases); c++) {
        const crux_gp_data data = {.rows = 4, .columns = 1, .x = cases[c / 2].x, .y = cases[c / 2].y};
        crux_gp_model *gp =
            gp_test_model(&data, c % 2, (const char *[]){"noise", cases[c / 2].noise, "mean", cases[c / 2].mean, NULL});
        gp_test_learn(gp);
        assert_true(gp_test_warns(gp, cases[c / 2].warning));
        assert_true(crux_gp_get_report(gp).converged);
        double mean[4];
        assert_ok(crux_gp_predict(gp, 4, data.x, NULL, mean, NULL, NULL));
        assert_near(mean[3], data.x[0] == data.x[3] ? 2.5 : data.y[3], 1e-3);
        crux_gp_destroy(&gp);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_method_and_solver_finds_one_optimum),
        cmocka_unit_test(units_do_not_matter),
        cmocka_unit_test(several_starts_see_what_one_calls_noise),
        cmocka_unit_test(bounds_hold_and_are_explained),
        cmocka_unit_test(too_few_steps_are_reported),
        cmocka_unit_test(stages_take_more_rows),
        cmocka_unit_test(a_warm_start_has_no_search),
        cmocka_unit_test(degenerate_tables_fit_with_a_warning),
    };
    return cmocka_run_group_tests(tests, gp_test_start, gp_test_stop);
}
