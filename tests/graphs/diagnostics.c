/* SPDX-License-Identifier: BSD-3-Clause */
/* The MCMC diagnostics against ArviZ's values, against theory, and their sort against qsort(). */
#include "formats/npy.h"
#include "formats/table.h"
#include "graphs/infer/diagnostics/ranks.h"
#include "tests/common/support.h"

#include <crux/diagnostics.h>
#include <float.h>
#include <math.h>

#define STUCK 1e6 /* An R-hat above this is a division by rounding errors. */

static const struct field {
    const char *name;
    size_t offset;
} fields[] = {{"mean", offsetof(crux_diagnostics, mean)},
              {"sd", offsetof(crux_diagnostics, sd)},
              {"q2.5", offsetof(crux_diagnostics, q2_5)},
              {"q16", offsetof(crux_diagnostics, q16)},
              {"q50", offsetof(crux_diagnostics, q50)},
              {"q84", offsetof(crux_diagnostics, q84)},
              {"q97.5", offsetof(crux_diagnostics, q97_5)},
              {"rhat", offsetof(crux_diagnostics, rhat)},
              {"ess_bulk", offsetof(crux_diagnostics, ess_bulk)},
              {"ess_tail", offsetof(crux_diagnostics, ess_tail)},
              {"mcse_mean", offsetof(crux_diagnostics, mcse_mean)}};

static const char *source_path(const char *name) {
    static char path[4096];
    const char *source = getenv("CRUX_SRCDIR");
    snprintf(path, sizeof path, "%s/%s", source ? source : ".", name);
    return path;
}

static crux_draws read_draws(const char *name) {
    crux_npy *npy = NULL;
    assert_int_equal(crux_npy_open(&npy, source_path(name)), CRUX_OK);
    double *values = test_calloc((size_t)npy->data.count, sizeof *values);
    assert_int_equal(crux_npy_read(npy, CRUX_FLOAT64, values), CRUX_OK);
    const crux_draws draws = {.values = values, npy->shape[0], npy->shape[1], npy->shape[2]};
    crux_npy_close(&npy);
    return draws;
}

static double cell(const crux_table *table, int64_t row, const char *name) {
    char scratch[CRUX_NUMBER_SIZE];
    const char *text = crux_table_cell(table, row, crux_table_find(table, name), scratch);
    return *text ? strtod(text, NULL) : NAN;
}

static void assert_row(const crux_table *table, int64_t row, crux_diagnostics got) {
    if (got.rhat > STUCK) got.rhat = STUCK;
    for (int f = 0; f < CRUX_LEN(fields); f++) {
        if (crux_table_find(table, fields[f].name) < 0) continue;
        const double expected = cell(table, row, fields[f].name), value = *(double *)((char *)&got + fields[f].offset);
        if (!(fabs(value - expected) <= 2e-9 * fabs(expected) + 1e-15) && !(isnan(value) && isnan(expected)))
            fail_msg("row %d: %s is %.12g, not %.12g", (int)row, fields[f].name, value, expected);
    }
}

/* Each case is a corner of one array, so this also tests the strides. */
static void awkward_chains_give_arviz_values(void **state) {
    (void)state;
    const crux_draws all = read_draws("tests/graphs/diagnostics/draws.npy");
    crux_table *table = NULL;
    assert_int_equal(crux_table_read(&table, source_path("tests/graphs/diagnostics/expected.csv"), NULL), CRUX_OK);
    assert_int_equal(crux_table_rows(table), 90);
    for (int64_t row = 0; row < crux_table_rows(table); row++) {
        const crux_draws part = {
            all.values,     (int64_t)cell(table, row, "chains"), (int64_t)cell(table, row, "draws"),
            all.parameters, all.draws * all.parameters,          all.parameters};
        crux_diagnostics got;
        assert_int_equal(crux_diagnose(&part, (int64_t)cell(table, row, "parameter"), 1, CRUX_DIAGNOSE_ALL, &got),
                         CRUX_OK);
        assert_row(table, row, got);
    }
    crux_table_destroy(&table);
    test_free((void *)all.values);
}

static void the_acceptance_chains_give_arviz_values(void **state) {
    (void)state;
    if (access(source_path("../shared/data/lens/chains"), R_OK) != 0) skip();
    const crux_draws draws = read_draws("../shared/data/lens/chains/samples.npy");
    crux_table *table = NULL;
    crux_diagnostics got[8];
    assert_int_equal(crux_table_read(&table, source_path("../shared/data/lens/chains/expected.csv"), NULL), CRUX_OK);
    assert_int_equal(crux_diagnose(&draws, 0, CRUX_LEN(got), CRUX_DIAGNOSE_ALL, got), CRUX_OK);
    for (int p = 0; p < CRUX_LEN(got); p++) assert_row(table, p, got[p]);
    crux_table_destroy(&table);
    test_free((void *)draws.values);
}

static void a_parameter_does_not_depend_on_range_or_depth(void **state) {
    (void)state;
    const crux_draws draws = read_draws("tests/graphs/diagnostics/draws.npy");
    crux_diagnostics together[10], alone, cheap;
    assert_int_equal(crux_diagnose(&draws, 0, CRUX_LEN(together), CRUX_DIAGNOSE_ALL, together), CRUX_OK);
    for (int p = 0; p < CRUX_LEN(together); p++) {
        assert_int_equal(crux_diagnose(&draws, p, 1, CRUX_DIAGNOSE_ALL, &alone), CRUX_OK);
        assert_int_equal(crux_diagnose(&draws, p, 1, CRUX_DIAGNOSE_CONVERGENCE, &cheap), CRUX_OK);
        assert_memory_equal(&alone, &together[p], sizeof alone);
        assert_memory_equal(&cheap.rhat, &alone.rhat, sizeof alone.rhat);
        assert_true(cheap.ess_bulk == alone.ess_bulk && isnan(cheap.mean));
    }
    test_free((void *)draws.values);
}

static double uniform(uint64_t *seed) {
    *seed = *seed * 6364136223846793005u + 1442695040888963407u;
    return ((double)(*seed >> 11) + 0.5) * 0x1p-53;
}

/* An AR(1) chain has ESS = S (1 - phi) / (1 + phi), in any units. */
static void long_chains_follow_theory_at_any_scale(void **state) {
    (void)state;
    enum { CHAINS = 8, DRAWS = 20000 };
    const double phi = 0.97, scale[] = {1, 0x1p900, 0x1p-900};
    double(*x)[3] = test_calloc((size_t)CHAINS * DRAWS, sizeof *x), value = 0;
    uint64_t seed = 1;
    for (int i = 0; i < CHAINS * DRAWS; i++) {
        value = phi * value + uniform(&seed) - 0.5;
        for (int p = 0; p < 3; p++) x[i][p] = scale[p] * value;
    }
    crux_diagnostics d[3];
    assert_int_equal(crux_diagnose(&(crux_draws){.values = x[0], CHAINS, DRAWS, 3}, 0, 3, CRUX_DIAGNOSE_ALL, d),
                     CRUX_OK);
    assert_true(fabs(d[0].ess_bulk / (CHAINS * DRAWS * (1 - phi) / (1 + phi)) - 1) < 0.15 && d[0].rhat < 1.01);
    for (int p = 1; p < 3; p++) {
        assert_true(d[p].rhat == d[0].rhat && d[p].ess_bulk == d[0].ess_bulk && d[p].ess_tail == d[0].ess_tail);
        assert_true(d[p].sd == scale[p] * d[0].sd && d[p].mcse_mean == scale[p] * d[0].mcse_mean);
    }
    test_free(x);
}

static void chains_stuck_apart_have_not_converged(void **state) {
    (void)state;
    const double x[] = {0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 0.3, 0.3, 0.3, 0.3, 0.3, 0.3};
    crux_diagnostics d;
    assert_int_equal(crux_diagnose(&(crux_draws){.values = x, 2, 6, 1}, 0, 1, CRUX_DIAGNOSE_ALL, &d), CRUX_OK);
    assert_true(d.rhat > STUCK);
}

static int compare_ranked(const void *first, const void *second) {
    const crux_ranked *a = first, *b = second;
    return a->value != b->value ? (a->value > b->value) - (a->value < b->value) : (int)(a->index - b->index);
}

static double awkward_value(int kind, double u) {
    const double values[] = {u,
                             floor(5 * u),
                             ldexp(1, (int)(2090 * u) - 1070),
                             (2 * u - 1) * DBL_MAX,
                             floor(40 * u) * DBL_TRUE_MIN,
                             u < 0.001 ? 1e300 : 1 + 1e-13 * u};
    return values[kind];
}

static void the_sort_is_stable_for_any_spread(void **state) {
    (void)state;
    static const int sizes[] = {4, 24, 25, 37, 1000, 30011};
    static crux_ranked items[30011], spare[30011], expected[30011];
    static int64_t ends[CRUX_SORT_BUCKETS];
    uint64_t seed = 2;
    for (int kind = 0; kind < 6; kind++) {
        for (int s = 0; s < CRUX_LEN(sizes); s++) {
            for (int i = 0; i < sizes[s]; i++)
                expected[i] = items[i] = (crux_ranked){awkward_value(kind, uniform(&seed)), i};
            qsort(expected, (size_t)sizes[s], sizeof *expected, compare_ranked);
            crux_ranked_sort(sizes[s], items, spare, ends);
            assert_memory_equal(items, expected, (size_t)sizes[s] * sizeof *items);
        }
    }
}

static void normal_scores_invert_the_distribution(void **state) {
    (void)state;
    for (int64_t count = 4; count < 300000; count *= 16) {
        for (int64_t i = 0; i < count; i++) {
            const double p = (1 + 0.5 * (double)i - 0.375) / ((double)count + 0.25), z = crux_normal_score(count, i);
            assert_true(fabs(0.5 * erfc(-z / sqrt(2)) / p - 1) < 1e-12);
            assert_true(crux_normal_score(count, 2 * count - 2 - i) == -z);
        }
    }
}

static void bad_draws_are_refused_with_their_place(void **state) {
    (void)state;
    double x[2][5][2] = {0};
    crux_diagnostics d[2];
    x[1][2][1] = NAN;
    const crux_draws draws = {.values = x[0][0], 2, 5, 2};
    assert_int_equal(crux_diagnose(&draws, 0, 2, CRUX_DIAGNOSE_ALL, d), CRUX_ERR_INPUT);
    assert_non_null(strstr(crux_error_message(), "draw 2 of chain 1 is NaN in parameter 1"));
    assert_int_equal(crux_diagnose(&draws, 0, 1, CRUX_DIAGNOSE_ALL, d), CRUX_OK);
    assert_int_equal(crux_diagnose(&draws, 2, 0, CRUX_DIAGNOSE_ALL, NULL), CRUX_OK);
    assert_int_equal(crux_diagnose(&draws, 2, 1, CRUX_DIAGNOSE_ALL, d), CRUX_ERR_INPUT);
    assert_int_equal(crux_diagnose(&(crux_draws){.values = x[0][0], 2, 3, 1}, 0, 1, CRUX_DIAGNOSE_ALL, d),
                     CRUX_ERR_INPUT);
    assert_non_null(strstr(crux_error_message(), "at least 4 draws"));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(awkward_chains_give_arviz_values),
                                       cmocka_unit_test(the_acceptance_chains_give_arviz_values),
                                       cmocka_unit_test(a_parameter_does_not_depend_on_range_or_depth),
                                       cmocka_unit_test(long_chains_follow_theory_at_any_scale),
                                       cmocka_unit_test(chains_stuck_apart_have_not_converged),
                                       cmocka_unit_test(the_sort_is_stable_for_any_spread),
                                       cmocka_unit_test(normal_scores_invert_the_distribution),
                                       cmocka_unit_test(bad_draws_are_refused_with_their_place)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
