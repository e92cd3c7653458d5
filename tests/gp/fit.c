/* SPDX-License-Identifier: BSD-3-Clause */
/* Fits at given parameters: closed forms and laws on the reference solver, then the library's solver against it. */
#include "tests/gp/support.h"

#include "runtime/context.h"

#include <stdlib.h>

enum { N = GP_TEST_ROWS };
static const char rich[] = "2*matern52(length=[2, 9])*(fixed(1) + 0.5*periodic(length=1.5, period=6, on=time)) + "
                           "0.01*linear(offset=1)*rq(length=3, alpha=2) + 0.1 + 0.003*white";

static void two_rows_have_a_closed_form(void **state) {
    (void)state;
    const double x[] = {0, 3}, y[] = {17, 1}, y_error[] = {1, 1}, at = 0, at_error = 2;
    crux_gp_model *gp = REFERENCE_MODEL(&((crux_gp_data){2, 1, x, y, y_error, NULL, NULL}), "kernel",
                                        "40*matern12(length=3) + 2*white", "noise", "7");
    assert_ok(crux_gp_fit(gp, false));
    /* The mean is 9, and the residual (8, -8) is an eigenvector of A. */
    const double k = 40 * exp(-1), plus = 50 + k, minus = 50 - k;
    assert_close(crux_gp_log_likelihood(gp), -64 / minus - log(plus * minus) / 2 - log(2 * M_PI), 1e-14);
    int count;
    assert_close(crux_gp_mean_coefficients(gp, &count)[0], 9, 1e-14);
    assert_int_equal(count, 1);
    assert_null(crux_gp_gradient(gp));

    double mean, sd, sd_y;
    const double variance = 40 - (40 + k) * (40 + k) / (2 * plus) - (40 - k) * (40 - k) / (2 * minus);
    assert_ok(crux_gp_predict(gp, 1, &at, &at_error, &mean, &sd, &sd_y));
    assert_close(mean, 9 + 8 * (40 - k) / minus, 1e-14);
    assert_close(sd, sqrt(variance), 1e-14);
    assert_close(sd_y, sqrt(variance + 7 + 2 + 4), 1e-14);
    assert_ok(crux_gp_predict(gp, 0, NULL, NULL, NULL, NULL, NULL));
    assert_refused(crux_gp_predict(gp, 1, &(double){NAN}, NULL, &mean, NULL, NULL), "finite");
    assert_ok(crux_gp_set_parameter(gp, 0, 41));
    assert_refused(crux_gp_predict(gp, 1, &at, NULL, &mean, NULL, NULL), "not fitted");
    crux_gp_destroy(&gp);
}

static double likelihood_at(crux_gp_model *gp, int index, double value) {
    assert_ok(crux_gp_set_parameter(gp, index, value));
    assert_ok(crux_gp_fit(gp, false));
    return crux_gp_log_likelihood(gp);
}

static void the_gradient_equals_finite_differences(void **state) {
    (void)state;
    struct gp_test_table table;
    crux_gp_data data = gp_test_table(&table);
    data.y_error = table.y_error;
    crux_gp_model *gp = REFERENCE_MODEL(&data, "kernel", rich, "mean", "linear", "noise", "0.01");
    for (int i = 0; i < crux_gp_parameter_count(gp); i++) {
        crux_gp_parameter p;
        assert_ok(crux_gp_get_parameter(gp, i, &p));
        const double step = 1e-5,
                     rise = likelihood_at(gp, i, p.value * exp(step)) - likelihood_at(gp, i, p.value * exp(-step));
        assert_ok(crux_gp_set_parameter(gp, i, p.value));
        assert_ok(crux_gp_fit(gp, true));
        assert_near(crux_gp_gradient(gp)[i], rise / (2 * step), 1e-7);
    }
    crux_gp_destroy(&gp);
}

/* The third column is constant, and the fourth depends on the first. */
static void a_linear_mean_survives_time_stamps_and_useless_columns(void **state) {
    (void)state;
    struct gp_test_table table;
    const crux_gp_data data = gp_test_table(&table);
    double x[N][4], y[N];
    for (int i = 0; i < N; i++) {
        x[i][0] = 2459000 + table.x[i][0], x[i][1] = table.x[i][1], x[i][2] = 7, x[i][3] = 1 - 2 * x[i][0];
        y[i] = table.y[i] + 100 * table.x[i][0] - 5 * table.x[i][1];
    }
    crux_gp_model *plain =
        REFERENCE_MODEL(&data, "kernel", "2*rbf(length=2, on=time)", "mean", "linear", "noise", "0.01");
    crux_gp_model *gp = REFERENCE_MODEL(&((crux_gp_data){.rows = N, .columns = 4, .x = x[0], .y = y}), "kernel",
                                        "2*rbf(length=2, on=c0)", "mean", "linear", "noise", "0.01");
    assert_ok(crux_gp_fit(plain, false));
    assert_ok(crux_gp_fit(gp, false));
    assert_near(crux_gp_log_likelihood(gp), crux_gp_log_likelihood(plain), 1e-5);
    int count;
    const double *wanted = crux_gp_mean_coefficients(plain, &count), *got = crux_gp_mean_coefficients(gp, &count);
    assert_int_equal(count, 5);
    assert_close(got[0], wanted[0] - 2459000 * (wanted[1] + 100), 1e-8);
    assert_near(got[1], wanted[1] + 100, 1e-6);
    assert_near(got[2], wanted[2] - 5, 1e-6);
    assert_true(got[3] == 0 && got[4] == 0);
    assert_true(gp_test_warns(gp, "c2 is constant") && gp_test_warns(gp, "linear functions"));
    assert_null(crux_gp_warning_at(plain, 0));
    crux_gp_destroy(&plain);
    crux_gp_destroy(&gp);
}

static void leave_one_out_equals_a_fit_without_the_row(void **state) {
    (void)state;
    struct gp_test_table table;
    crux_gp_data data = gp_test_table(&table);
    data.y_error = table.y_error;
    crux_gp_model *gp = REFERENCE_MODEL(&data, "kernel", rich, "mean", "2.5", "noise", "0.01");
    double means[N], deviations[N], mean, sd_y;
    assert_ok(crux_gp_fit(gp, false));
    assert_ok(crux_gp_leave_one_out(gp, means, deviations));
    data.rows--;
    assert_ok(crux_gp_set_data(gp, &data));
    assert_ok(crux_gp_fit(gp, false));
    assert_ok(crux_gp_predict(gp, 1, table.x[N - 1], &table.y_error[N - 1], &mean, NULL, &sd_y));
    assert_close(means[N - 1], mean, 1e-11);
    assert_close(deviations[N - 1], sd_y, 1e-11);
    crux_gp_destroy(&gp);
}

static void scores_equal_known_values(void **state) {
    (void)state;
    const double y[] = {1, -3}, mean[] = {1, 3}, sd_y[] = {1, 2};
    const crux_gp_scores s = crux_gp_score(2, y, mean, sd_y);
    assert_close(s.rmse, sqrt(18), 1e-15);
    assert_close(s.mae, 3, 1e-15);
    assert_close(s.nlpd, (0.9189385332046727 + 6.112085713764618) / 2, 1e-14);
    assert_close(s.crps, (0.23369497725510913 + 2 * 2.4365747250863397) / 2, 1e-12);
    assert_close(s.interval, (6 * 1.959964 + 40 * (6 - 2 * 1.959964)) / 2, 1e-14);
    assert_close(s.coverage, 0.5, 0);
    assert_true(isnan(crux_gp_score(2, y, mean, NULL).crps) && isnan(crux_gp_score(0, y, mean, sd_y).rmse));
}

static void the_solver_equals_the_reference(void **state) {
    (void)state;
    static const char *const cases[][3] = {{rich, "linear", "auto"}, {rich, "zero", "7"}, {"rbf", "constant", "32"}};
    struct gp_test_table table;
    crux_gp_data data = gp_test_table(&table);
    data.y_error = table.y_error;
    double x[N][GP_TEST_COLUMNS], out[2][5][N];
    for (int i = 0; i < N; i++) x[i][0] = 0.3 * i - 2, x[i][1] = 1.5;
    for (int c = 0; c < CRUX_LEN(cases); c++) {
        crux_gp_model *gp[2];
        for (int m = 0; m < 2; m++) {
            gp[m] = gp_test_model(&data, m,
                                  (const char *[]){"kernel", cases[c][0], "mean", cases[c][1], "tile", cases[c][2],
                                                   "noise", "0.01", NULL});
            assert_ok(crux_gp_fit(gp[m], true));
            assert_ok(crux_gp_predict(gp[m], N, x[0], table.y_error, out[m][0], out[m][1], out[m][2]));
            assert_ok(crux_gp_leave_one_out(gp[m], out[m][3], out[m][4]));
        }
        assert_near(crux_gp_log_likelihood(gp[0]), crux_gp_log_likelihood(gp[1]), 1e-8);
        for (int i = 0; i < crux_gp_parameter_count(gp[0]); i++)
            assert_near(crux_gp_gradient(gp[0])[i], crux_gp_gradient(gp[1])[i], 1e-8);
        for (int i = 0; i < 5 * N; i++) assert_near(out[0][i / N][i % N], out[1][i / N][i % N], 1e-9);
        crux_gp_destroy(&gp[0]);
        crux_gp_destroy(&gp[1]);
    }
}

static void draws_have_the_predicted_mean_and_deviation(void **state) {
    (void)state;
    enum { DRAWS = 4000, ROWS = 3 };
    struct gp_test_table table;
    const crux_gp_data data = gp_test_table(&table);
    crux_gp_model *gp = EXACT_MODEL(&data, "kernel", "9*rbf(length=2) + white", "mean", "4", "noise", "0.01");
    static double values[DRAWS][ROWS];
    double x[ROWS][2] = {{5, 1.5}, {11, 1.5}, {40, 1}}, mean[ROWS] = {4, 4, 4}, sd[ROWS] = {3, 3, 3};
    assert_ok(crux_gp_fit(gp, false));
    for (int prior = 1; prior >= 0; prior--) {
        if (!prior) assert_ok(crux_gp_predict(gp, ROWS, x[0], NULL, mean, sd, NULL));
        assert_ok(crux_gp_sample(gp, ROWS, x[0], DRAWS, prior, values[0]));
        for (int i = 0; i < ROWS; i++) {
            double sum = 0, squares = 0;
            for (int d = 0; d < DRAWS; d++) sum += values[d][i], squares += pow(values[d][i] - mean[i], 2);
            assert_near(sum / DRAWS, mean[i], 4 * sd[i] / sqrt(DRAWS));
            assert_close(sqrt(squares / DRAWS), sd[i], 4 / sqrt(2 * DRAWS));
        }
    }
    assert_fails(crux_gp_sample(gp, CRUX_GP_MAX_SAMPLE_ROWS + 1, x[0], 1, false, values[0]), CRUX_ERR_TOO_LARGE,
                 "10000");
    crux_gp_destroy(&gp);
}

static void a_job_beyond_memory_is_refused_before_it_learns(void **state) {
    (void)state;
    enum { ROWS = 3000000 };
    double *x = malloc(ROWS * sizeof *x);
    assert_non_null(x);
    for (int i = 0; i < ROWS; i++) x[i] = i;
    crux_gp_model *gp =
        EXACT_MODEL(&((crux_gp_data){.rows = ROWS, .columns = 1, .x = x, .y = x}), "kernel", "rbf", "solver", "exact");
    free(x);
    assert_fails(crux_gp_optimize(gp), CRUX_ERR_TOO_LARGE, "TB");
    assert_int_equal(crux_gp_get_report(gp).optimize.evaluations, 0);
    crux_gp_destroy(&gp);
}

static void a_matrix_beyond_mending_names_the_cause(void **state) {
    (void)state;
    struct gp_test_table table;
    const crux_gp_data data = gp_test_table(&table);
    crux_gp_model *gp = EXACT_MODEL(&data, "kernel", "fixed(1e60)*rbf", "precision", "float32");
    assert_fails(crux_gp_optimize(gp), CRUX_ERR_NOT_SPD, "float32");
    assert_fails(crux_gp_fit(gp, false), CRUX_ERR_NOT_SPD, "float32");
    assert_ok(crux_gp_set_option(gp, "kernel", "rbf"));
    assert_ok(crux_gp_fit(gp, false));
    crux_gp_destroy(&gp);
}

static void float32_warns_of_a_noise_that_it_cannot_resolve(void **state) {
    (void)state;
    struct gp_test_table table;
    const crux_gp_data data = gp_test_table(&table);
    for (int faint = 0; faint < 2; faint++) {
        crux_gp_model *gp =
            EXACT_MODEL(&data, "kernel", "matern12", "precision", "float32", "noise", faint ? "1e-6" : "0.01");
        assert_ok(crux_gp_fit(gp, false));
        assert_int_equal(gp_test_warns(gp, "float32 cannot resolve"), faint);
        crux_gp_destroy(&gp);
    }
}

/* The first worker is made to pass for a device without float64. */
static void precision_is_float32_only_where_no_allowed_worker_has_float64(void **state) {
    (void)state;
    struct gp_test_table table;
    const crux_gp_data data = gp_test_table(&table);
    crux_context *context = crux_group_context(gp_test_group);
    const crux_device device = context->device;
    context->worker[0].float64 = false;
    for (int named = 0; named < 2; named++) {
        context->device = named ? CRUX_DEVICE_CPU : CRUX_DEVICE_AUTO;
        crux_gp_model *gp = EXACT_MODEL(&data, "kernel", "rbf");
        assert_ok(crux_gp_plan(gp));
        assert_string_equal(crux_gp_get_report(gp).precision, named ? "float32" : "float64");
        crux_gp_destroy(&gp);
    }
    context->worker[0].float64 = true;
    context->device = device;
}

static void a_share_fits_as_the_table_does_but_only_with_vfe_and_its_group(void **state) {
    (void)state;
    struct gp_test_table table;
    const crux_gp_data data = gp_test_table(&table);
    crux_gp_model *gp = EXACT_MODEL(&data, "solver", "vfe", "vfe.inducing", "9", "mean", "linear");
    assert_ok(crux_gp_fit(gp, false));
    const double whole = crux_gp_log_likelihood(gp);
    assert_ok(crux_gp_set_share(gp, &data));
    assert_ok(crux_gp_fit(gp, false));
    assert_close(crux_gp_log_likelihood(gp), whole, 1e-12);
    int64_t first = -1;
    assert_int_equal(crux_gp_locate_share(gp, &first), N);
    assert_int_equal(first, 0);

    crux_gp_set_group(gp, NULL);
    assert_refused(crux_gp_set_share(gp, &data), "need ranks");
    assert_refused(crux_gp_set_option(gp, "mean", "zero"), "another group");
    crux_gp_set_group(gp, gp_test_group);
    assert_ok(crux_gp_set_option(gp, "solver", "exact"));
    assert_refused(crux_gp_fit(gp, false), "need 'vfe'");
    assert_ok(crux_gp_set_data(gp, &data));
    assert_ok(crux_gp_fit(gp, false));
    crux_gp_destroy(&gp);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_rows_have_a_closed_form),
        cmocka_unit_test(the_gradient_equals_finite_differences),
        cmocka_unit_test(a_linear_mean_survives_time_stamps_and_useless_columns),
        cmocka_unit_test(leave_one_out_equals_a_fit_without_the_row),
        cmocka_unit_test(scores_equal_known_values),
        cmocka_unit_test(the_solver_equals_the_reference),
        cmocka_unit_test(draws_have_the_predicted_mean_and_deviation),
        cmocka_unit_test(a_job_beyond_memory_is_refused_before_it_learns),
        cmocka_unit_test(a_matrix_beyond_mending_names_the_cause),
        cmocka_unit_test(float32_warns_of_a_noise_that_it_cannot_resolve),
        cmocka_unit_test(precision_is_float32_only_where_no_allowed_worker_has_float64),
        cmocka_unit_test(a_share_fits_as_the_table_does_but_only_with_vfe_and_its_group),
    };
    return cmocka_run_group_tests(tests, gp_test_start, gp_test_stop);
}
