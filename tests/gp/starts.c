/* SPDX-License-Identifier: BSD-3-Clause */
/* All that comes before a solver: options, data, default starts and bounds, periods, subsets. No worker is started. */
#include "tests/gp/support.h"

#include "apps/gp/data.h"

#include <stdlib.h>

static void options_are_checked_and_kept(void **state) {
    (void)state;
    static const char *const refused[][3] = {
        {"optimise.steps", "5", "did you mean 'optimize.steps'"},
        {"mean", "linaer", "did you mean 'linear'"},
        {"noise", "-1", "noise: the noise must not be negative"},
        {"noise", "within(2, 0.1, 1)", "outside its bounds"},
        {"kernel", "rbf(", "kernel: expected"},
        {"precision", "half", "auto, float64 or float32"},
        {"tile", "0", "tile: expected auto or a whole number"},
        {"optimize.steps", "2.5", "whole number"},
        {"optimize.rate", "0", "above 0"},
        {"optimize.rows", "1", "from 2"},
        {"cg.probes", "many", "cg.probes"},
        {"ski.grid", "[500, 300", "for each x column"},
        {"vfe.inducing", "0", "name of a table"},
    };
    crux_gp_model *gp = EXACT_MODEL(NULL, "ski.grid", "[500, 300]", "vfe.inducing", "u.csv", "kernel", "rbf(on=later)");
    assert_string_equal(crux_gp_get_option(gp, "ski.grid"), "[500, 300]");
    for (int c = 0; c < CRUX_LEN(refused); c++)
        assert_refused(crux_gp_set_option(gp, refused[c][0], refused[c][1]), refused[c][2]);
    assert_string_equal(crux_gp_get_option(gp, "solver"), "auto");
    assert_string_equal(crux_gp_get_option(gp, "kernel"), "rbf(on=later)");
    assert_null(crux_gp_get_option(gp, "data"));
    crux_gp_destroy(&gp);
}

static void bad_rows_leave_the_model_as_it_was(void **state) {
    (void)state;
    struct gp_test_table table;
    crux_gp_data data = gp_test_table(&table);
    crux_gp_model *gp = EXACT_MODEL(&data, "kernel", "rbf(on=airmass)");
    assert_refused(crux_gp_set_data(gp, &(crux_gp_data){.rows = 1, .columns = 1, .x = table.y, .y = table.y}),
                   "2 rows");
    assert_refused(crux_gp_set_data(gp, &(crux_gp_data){.rows = 9, .columns = 1, .x = table.y, .y = table.y}), "'c0'");
    assert_refused(crux_gp_set_option(gp, "kernel", "rbf(length=[1, 2, 3])"), "2 columns");
    data.y_error = table.y_error;
    table.y_error[4] = -1;
    assert_refused(crux_gp_set_data(gp, &data), "y_error is -1 in row 5");
    table.x[2][1] = INFINITY;
    assert_refused(crux_gp_set_data(gp, &data), "airmass is inf in row 3");
    assert_int_equal(crux_gp_get_data(gp).rows, GP_TEST_ROWS);
    assert_int_equal(crux_gp_parameter_count(gp), 3);
    assert_refused(crux_gp_fit(gp, false), "crux_gp_set_group");
    crux_gp_destroy(&gp);
}

/* The columns have the means 10 and 0 and the deviations 3 and 4, and y has the variance 25. */
static const double square_x[] = {7, -4, 13, -4, 7, 4, 13, 4}, square_y[] = {-4, 6, 6, -4};
static const crux_gp_data square = {.rows = 4, .columns = 2, .x = square_x, .y = square_y};

static void defaults_follow_the_table_in_the_manual(void **state) {
    (void)state;
    const struct {
        const char *name;
        double value, low, high;
    } cases[] = {
        {"scale_1", 25, 25e-10, 25e6},
        {"rbf_1.length", 5, 5e-5, 5e5},
        {"scale_2", 2.5, 25e-10, 25e6},
        {"rbf_2.length", 3, 3e-5, 3e5},
        {"periodic_1.length", 1, 0.01, 100},
        {"periodic_1.period", 2, 2e-5, 2e5},
        {"scale_3", 0.25 / 13, 25e-10 / 13, 25e6 / 13},
        {"rq_1.length.c1", 0.4 * M_SQRT2, 4e-5 * M_SQRT2, 4e5 * M_SQRT2},
        {"rq_1.alpha", 1, 1e-3, 1e3},
        {"matern12_1.length", 1e7, 5e-5, 1e7},
        {"matern32_1.length", 0.005, 5e-5, 5e5},
        {"matern32_2.length", 0.0005, 5e-5, 5e5},
        {"scale_5", 3, 2, 4},
        {"noise", 25e-6, 25e-10, 250},
    };
    crux_gp_model *gp = EXACT_MODEL(&square, "kernel",
                                    "rbf + rbf(on=c0)*periodic(period=2) + linear(on=c0, offset=8) + rq(ard) + "
                                    "within(3, 2, 4)*matern12(length=1e7) + (matern32 + matern32)");
    for (int c = 0; c < CRUX_LEN(cases); c++) {
        const crux_gp_parameter p = gp_test_parameter(gp, cases[c].name);
        assert_close(p.value, cases[c].value, 1e-13);
        assert_close(p.low, cases[c].low, 1e-13);
        assert_close(p.high, cases[c].high, 1e-13);
    }
    assert_ok(crux_gp_set_option(gp, "mean", "zero"));
    assert_close(gp_test_parameter(gp, "scale_1").value, 26, 1e-13);
    crux_gp_destroy(&gp);
}

static void parameters_are_set_within_their_rules(void **state) {
    (void)state;
    int index;
    crux_gp_model *gp = EXACT_MODEL(&square, "kernel", "within(3, 2, 4)*rbf", "noise", "0");
    assert_refused(crux_gp_find_parameter(gp, "rbf_1.lenght", &index), "did you mean 'rbf_1.length'");
    assert_refused(crux_gp_set_parameter(gp, 0, 5), "outside the bounds");
    assert_refused(crux_gp_set_parameter(gp, 1, 0), "positive");
    assert_refused(crux_gp_set_parameter(gp, 3, 1), "no parameter 3");
    assert_refused(crux_gp_bound_parameter(gp, 1, 6, 7), "hold its value");
    assert_refused(crux_gp_fix_parameter(gp, 2, false), "from 0");
    assert_ok(crux_gp_set_parameter(gp, 1, 1.23456789));
    assert_ok(crux_gp_fix_parameter(gp, 1, true));
    assert_ok(crux_gp_bound_parameter(gp, 0, 0.5, 8));
    assert_string_equal(crux_gp_kernel_text(gp, CRUX_GP_SHORT), "3*rbf(length=1.235)");
    assert_string_equal(crux_gp_kernel_text(gp, CRUX_GP_EXACT), "within(3, 0.5, 8)*rbf(length=fixed(1.23456789))");
    assert_string_equal(crux_gp_noise_text(gp, CRUX_GP_EXACT), "fixed(0)");
    crux_gp_destroy(&gp);
}

static double monthly(uint64_t i) { return 1958 + round(1e4 * ((double)i + 0.5) / 12) / 1e4; }
static double scattered(uint64_t i) { return 2459000 + 1000 * gp_test_uniform(i); }
static double nightly(uint64_t i) {
    return 2459000 + floor(400 * gp_test_uniform(2 * i)) + 0.2 * gp_test_uniform(2 * i + 1);
}
static double seconds(uint64_t i) { return 1.7e9 + 60 * (double)i; }

static void periods_are_found_under_a_trend(void **state) {
    (void)state;
    const struct {
        int64_t rows;
        double (*time)(uint64_t);
        double period;
    } cases[] = {{600, monthly, 1},     {600, monthly, 0.18}, {600, monthly, 11},       {200, scattered, 37.3},
                 {200, scattered, 1.7}, {300, nightly, 3.21}, {100000, seconds, 1234.5}};
    for (int c = 0; c < CRUX_LEN(cases); c++) {
        const int64_t rows = cases[c].rows;
        double *t = calloc(2 * (size_t)rows, sizeof *t), *y = t + rows, first = INFINITY, last = 0, period;
        assert_non_null(t);
        for (int64_t i = 0; i < rows; i++) {
            t[i] = cases[c].time((uint64_t)i);
            first = fmin(first, t[i]);
            last = fmax(last, t[i]);
        }
        for (int64_t i = 0; i < rows; i++)
            y[i] = 50 * pow((t[i] - first) / (last - first), 3) + sin(2 * M_PI * (t[i] - first) / cases[c].period + 1) +
                   0.5 * gp_test_normal((uint64_t)i);
        assert_ok(gp_find_period(NULL, rows, t, 1, y, &period));
        assert_near((last - first) / period, (last - first) / cases[c].period, 0.1); /* In cycles. */
        free(t);
    }
}

static void a_period_exists_for_any_rows(void **state) {
    (void)state;
    const double t[] = {5, 5, 6, 8, 1e12}, y[] = {1, 2, 0, 3, 1};
    for (int rows = 2; rows <= CRUX_LEN(t); rows++) {
        double period;
        assert_ok(gp_find_period(NULL, rows, t, 1, y, &period));
        assert_true(period > 0 && isfinite(period));
    }
}

static void subsets_hold_clusters_and_scattered_rows(void **state) {
    (void)state;
    enum { ROWS = 20000 };
    static double x[ROWS];
    for (int i = 0; i < ROWS; i++) x[i] = i;
    struct gp_data data;
    assert_ok(gp_data_copy(&data, &(crux_gp_data){.rows = ROWS, .columns = 1, .x = x, .y = x}, NULL));
    static const int counts[] = {2, 1000, 1013, 4000};
    for (int c = 0; c < CRUX_LEN(counts); c++) {
        bool chosen[ROWS] = {0};
        int total = 0, adjacent = 0, late = 0;
        assert_ok(gp_choose_rows(NULL, &data, counts[c], (uint64_t)c, chosen));
        for (int i = 0; i < ROWS; i++) {
            total += chosen[i];
            adjacent += i > 0 && chosen[i] && chosen[i - 1];
            late += chosen[i] && i >= ROWS / 2;
        }
        assert_int_equal(total, counts[c]);
        if (total < 1000) continue;
        assert_near((double)adjacent / total, 0.52, 0.05);
        assert_near((double)late / total, 0.5, 0.2);
    }
    gp_data_free(&data);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(options_are_checked_and_kept),
        cmocka_unit_test(bad_rows_leave_the_model_as_it_was),
        cmocka_unit_test(defaults_follow_the_table_in_the_manual),
        cmocka_unit_test(parameters_are_set_within_their_rules),
        cmocka_unit_test(periods_are_found_under_a_trend),
        cmocka_unit_test(a_period_exists_for_any_rows),
        cmocka_unit_test(subsets_hold_clusters_and_scattered_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
