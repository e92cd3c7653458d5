/* SPDX-License-Identifier: BSD-3-Clause */
/* The BLAS codelets against triple loops, and the factorisations by their residuals. */
#include "tests/codelets/harness.h"

#include <stdio.h>
#include <string.h>

/* One element; below, and past, the kernels' leaves and vectors. */
static const int64_t sizes[] = {1, 15, 33, 101};
#define FOR_SIZES(n) for (const int64_t *(n) = sizes; (n) < sizes + CRUX_LEN(sizes); (n)++)

static long double op_of(const struct operand *a, int transposed, int64_t i, int64_t j) {
    return transposed ? BEFORE(a, j, i) : BEFORE(a, i, j);
}

static long double triangle(const long double *l, int64_t n, int transposed, int64_t i, int64_t j) {
    const int64_t row = transposed ? j : i, column = transposed ? i : j;
    return row >= column ? l[row + column * n] : 0;
}

static void check_gemm(struct trial *t, int ta, int tb, int64_t m, int64_t n, int64_t k, double beta) {
    const struct operand *a = trial_operand(t, t->type, ta ? k : m, ta ? m : k, 0);
    const struct operand *b = trial_operand(t, t->type, tb ? n : k, tb ? k : n, 0);
    struct operand *c = trial_operand(t, t->type, m, n, 0);
    if (beta == 0) BEFORE(c, 0, 0) = NAN;
    trial_load(c);
    crux_submit_gemm(t->sequence, ta, tb, -1.5, a->tile, b->tile, beta, c->tile);
    trial_wait(t);
    FOR_ELEMENTS (c, i, j) {
        long double sum = 0;
        for (int64_t p = 0; p < k; p++) sum += op_of(a, ta, i, p) * op_of(b, tb, p, j);
        assert_near(AFTER(c, i, j), -1.5L * sum + (beta == 0 ? 0 : beta * BEFORE(c, i, j)), (k + 2) * t->epsilon);
    }
    trial_clear(t);
}

static void test_gemm(struct trial *t) {
    for (int variant = 0; variant < 4; variant++) {
        FOR_SIZES (m) check_gemm(t, variant & 1, variant >> 1, *m, *m / 2 + 1, *m + 3, variant ? 0.5 : 0);
        check_gemm(t, variant & 1, variant >> 1, 37, 2, 21, 1);
    }
}

static void test_syrk(struct trial *t) {
    for (int ta = 0; ta < 2; ta++)
        FOR_SIZES (n) {
            const int64_t k = *n + 5;
            const struct operand *a = trial_operand(t, t->type, ta ? k : *n, ta ? *n : k, 0);
            const struct operand *c = trial_operand(t, t->type, *n, *n, 0);
            crux_submit_syrk(t->sequence, ta, -1, a->tile, 0.5, c->tile);
            trial_wait(t);
            FOR_ELEMENTS (c, i, j) {
                long double sum = 0;
                for (int64_t p = 0; p < k; p++) sum += op_of(a, ta, i, p) * op_of(a, ta, j, p);
                assert_near(AFTER(c, i, j), i >= j ? BEFORE(c, i, j) / 2 - sum : BEFORE(c, i, j),
                            2 * (k + 2) * t->epsilon);
            }
            trial_clear(t);
        }
}

/* Element (i, j) of op(L) X, or of X op(L). */
static long double triangular_product(const struct operand *l, int right, int transposed, const long double *x,
                                      int64_t rows, int64_t i, int64_t j) {
    long double sum = 0;
    for (int64_t p = 0; p < l->rows; p++)
        sum += right ? x[i + p * rows] * triangle(l->before, l->rows, transposed, p, j)
                     : triangle(l->before, l->rows, transposed, i, p) * x[p + j * rows];
    return sum;
}

static void check_triangular(struct trial *t, bool solves) {
    for (int variant = 0; variant < 4; variant++)
        FOR_SIZES (n) {
            const int right = variant & 1, transposed = variant >> 1;
            const int64_t other = *n == 15 ? 300 : 7;
            const struct operand *l = trial_operand(t, t->type, *n, *n, 8);
            const struct operand *b = trial_operand(t, t->type, right ? other : *n, right ? *n : other, 0);
            (solves ? crux_submit_trsm : crux_submit_trmm)(t->sequence, right, transposed, -2, l->tile, b->tile);
            trial_wait(t);
            FOR_ELEMENTS (b, i, j) {
                const long double product =
                    triangular_product(l, right, transposed, solves ? b->after : b->before, b->rows, i, j);
                assert_near(solves ? product : AFTER(b, i, j), -2 * (solves ? BEFORE(b, i, j) : product),
                            (*n + 2) * (fabsl(product) + 2) * t->epsilon);
            }
            trial_clear(t);
        }
}

static void test_trsm(struct trial *t) { check_triangular(t, true); }
static void test_trmm(struct trial *t) { check_triangular(t, false); }

static void check_failure(struct trial *t, int64_t row, long double value) {
    struct operand *a = trial_operand(t, t->type, 101, 101, 101);
    BEFORE(a, row, row) = value;
    BEFORE(a, 100, 100) = -1;
    trial_load(a);
    crux_submit_potrf(t->sequence, a->tile);
    assert_int_equal(trial_wait(t), CRUX_ERR_NOT_SPD);
    char message[80];
    snprintf(message, sizeof message, "the matrix is not positive definite at row %d", (int)(GUARD + row + 1));
    assert_string_equal(crux_error_message(), message);
    trial_clear(t);
}

static void test_potrf(struct trial *t) {
    check_failure(t, 0, 0);
    check_failure(t, 70, -1);
    check_failure(t, 40, NAN);
    FOR_SIZES (n) {
        const struct operand *a = trial_operand(t, t->type, *n, *n, (double)*n + 1);
        crux_submit_potrf(t->sequence, a->tile);
        assert_int_equal(trial_wait(t), CRUX_OK);
        FOR_ELEMENTS (a, i, j) {
            long double sum = 0;
            for (int64_t p = 0; p <= j; p++) sum += AFTER(a, i, p) * AFTER(a, j, p);
            assert_near(i >= j ? sum : AFTER(a, i, j), BEFORE(a, i, j), 8 * (*n + 1) * t->epsilon);
        }
        trial_clear(t);
    }
}

static void test_trtri(struct trial *t) {
    FOR_SIZES (n) {
        const struct operand *l = trial_operand(t, t->type, *n, *n, 8);
        crux_submit_trtri(t->sequence, l->tile);
        trial_wait(t);
        FOR_ELEMENTS (l, i, j) {
            assert_near(triangular_product(l, 0, 0, l->after, *n, i, j), i == j, (*n + 2) * t->epsilon);
            if (i < j) assert_near(AFTER(l, i, j), 0, 0);
        }
        trial_clear(t);
    }
}

static void test_lauum(struct trial *t) {
    FOR_SIZES (n) {
        const struct operand *l = trial_operand(t, t->type, *n, *n, 0);
        crux_submit_lauum(t->sequence, l->tile);
        trial_wait(t);
        FOR_ELEMENTS (l, i, j) {
            long double sum = 0;
            for (int64_t p = i; p < *n; p++) sum += BEFORE(l, p, i) * BEFORE(l, p, j);
            assert_near(AFTER(l, i, j), i >= j ? sum : BEFORE(l, i, j), 2 * (*n + 2) * t->epsilon);
        }
        trial_clear(t);
    }
}

static void test_log_diagonal(struct trial *t) {
    for (int64_t n = 1; n < 400; n += 299) {
        const struct operand *l = trial_operand(t, t->type, n, n, 1.01), *sum = trial_operand(t, CRUX_FLOAT64, 1, 1, 0);
        crux_submit_log_diagonal(t->sequence, l->tile, 0, sum->tile);
        trial_wait(t);
        long double wanted = BEFORE(sum, 0, 0);
        for (int64_t i = 0; i < n; i++) wanted += logl(BEFORE(l, i, i));
        assert_near(AFTER(sum, 0, 0), wanted, 1e-15 * (double)n); /* In float64, whatever the tile is. */
        crux_submit_log_diagonal(t->sequence, l->tile, (double)BEFORE(l, n - 1, n - 1), sum->tile);
        trial_wait(t);
        assert_true(AFTER(sum, 0, 0) == -INFINITY);
        trial_clear(t);
    }
}

const struct codelet_test blas_tests[] = {{"gemm", test_gemm},
                                          {"syrk", test_syrk},
                                          {"trsm", test_trsm},
                                          {"trmm", test_trmm},
                                          {"potrf", test_potrf},
                                          {"trtri", test_trtri},
                                          {"lauum", test_lauum},
                                          {"log_diagonal", test_log_diagonal},
                                          {0}};
