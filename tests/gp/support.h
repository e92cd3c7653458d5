/* SPDX-License-Identifier: BSD-3-Clause */
/* What the Gaussian-process tests share: cmocka, comparisons, made-up tables, and models in one line. */
#ifndef CRUX_TESTS_GP_SUPPORT_H
#define CRUX_TESTS_GP_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <crux/gp.h>
#include <math.h>
#include <string.h>

#define assert_ok(call) gp_test_status((call), CRUX_OK, "", __FILE__, __LINE__)
/* That the call is refused as bad input, with `words` in the message. */
#define assert_refused(call, words) gp_test_status((call), CRUX_ERR_INPUT, (words), __FILE__, __LINE__)
#define assert_fails(call, status, words) gp_test_status((call), (status), (words), __FILE__, __LINE__)
/* NaN fails both. */
#define assert_near(got, wanted, tolerance) gp_test_near((got), (wanted), (tolerance), __FILE__, __LINE__)
#define assert_close(got, wanted, share) assert_near((got), (wanted), fabs((double)(wanted)) * (share))
void gp_test_status(crux_status got, crux_status wanted, const char *words, const char *file, int line);
void gp_test_near(double got, double wanted, double tolerance, const char *file, int line);

/* A cmocka group's set-up and tear-down, which start and stop the workers of `gp_test_group`. */
int gp_test_start(void **state);
int gp_test_stop(void **state);
extern crux_group *gp_test_group;

double gp_test_uniform(uint64_t index);
double gp_test_normal(uint64_t index);

enum { GP_TEST_ROWS = 48, GP_TEST_COLUMNS = 2 };
struct gp_test_table {
    double x[GP_TEST_ROWS][GP_TEST_COLUMNS], y[GP_TEST_ROWS], y_error[GP_TEST_ROWS];
};
/* y = 3 + 2 sin(time) + noise of deviation 0.1, for time from 0 to 10. The column `airmass` has no effect. */
crux_gp_data gp_test_table(struct gp_test_table *table);

/* A model of `data` on the reference solver, or on the library's. `options` are keys and values, ended by NULL. */
crux_gp_model *gp_test_model(const crux_gp_data *data, bool reference, const char *const *options);
#define REFERENCE_MODEL(data, ...) gp_test_model((data), true, (const char *const[]){__VA_ARGS__, NULL})
#define EXACT_MODEL(data, ...) gp_test_model((data), false, (const char *const[]){__VA_ARGS__, NULL})

/* Optimises and fits, with the gradient. */
void gp_test_learn(crux_gp_model *gp);
crux_gp_parameter gp_test_parameter(const crux_gp_model *gp, const char *name);
bool gp_test_warns(const crux_gp_model *gp, const char *words);

#endif
