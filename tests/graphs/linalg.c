/* SPDX-License-Identifier: BSD-3-Clause */
/* The dense algorithms against triple loops on the host, with tiles that divide nothing and ranks that own nothing. */
#include "tests/runtime/world.h"

#include <stdio.h>

enum { MOST = 47, WIDTH = 11 };

static const struct size {
    int64_t n, tile;
    crux_layout (*deal)(const crux_group *, crux_type, int64_t, int64_t, int64_t);
} sizes[] = {{1, 4, crux_layout_matrix},
             {9, 16, crux_layout_balanced},
             {12, 6, crux_layout_balanced},
             {MOST, 5, crux_layout_matrix},
             {MOST, 4, crux_layout_balanced}};
#define FOR_SIZES(s) for (const struct size *(s) = sizes; (s) < sizes + CRUX_LEN(sizes); (s)++)

/* Row-major, and only as large as the case. */
static double factor[MOST * MOST], symmetric[MOST * MOST], sides[MOST * WIDTH];

static void make_problem(int64_t n) {
    for (int64_t e = 0; e < n * n; e++)
        factor[e] = e / n < e % n ? 0 : crux_random_uniform(n, 0, e) - 0.5 + 3 * (e / n == e % n);
    for (int64_t e = 0; e < n * n; e++) {
        symmetric[e] = 0;
        for (int64_t k = 0; k < n; k++) symmetric[e] += factor[e / n * n + k] * factor[e % n * n + k];
    }
    for (int64_t e = 0; e < n * WIDTH; e++) sides[e] = crux_random_normal(n, 1, e);
}

static crux_array *make_lower(const struct size *s, const double *values) {
    crux_layout layout = s->deal(world.group, CRUX_FLOAT64, s->n, s->n, s->tile);
    layout.lower = true;
    return make_array(layout, values);
}

/* With `blocked`, on another mesh than the triangle's. */
static crux_array *make_sides(const struct size *s, bool blocked) {
    crux_layout layout = s->deal(world.group, CRUX_FLOAT64, s->n, WIDTH, s->tile);
    layout.tile[1] = 4;
    if (blocked) {
        layout.axes = 1;
        layout.axis[0] = (crux_axis){CRUX_BLOCKED, world.size, 1, NULL};
    }
    return make_array(layout, sides);
}

/* Waits, and takes the array apart. */
static double *result_of(crux_array *array) {
    assert_ok(crux_wait(world.sequence));
    double *values = gather(array);
    crux_array_destroy(&array);
    return values;
}

static void assert_close(double got, double wanted) {
    if (!(fabs(got - wanted) <= 1e-12)) fail_msg("%.17g is not %.17g", got, wanted);
}

static void cholesky_finds_the_factor_and_its_determinant(void **state) {
    (void)state;
    FOR_SIZES (s) {
        make_problem(s->n);
        crux_array *a = make_lower(s, symmetric),
                   *sum = make_array(crux_layout_partial(world.group, CRUX_FLOAT64, 1, 1, 0), NULL);
        crux_cholesky(world.sequence, a);
        crux_log_determinant(world.sequence, a, 0, sum);
        crux_sum_terms(world.sequence, sum);
        double *l = result_of(a), *log_det = result_of(sum);
        for (int64_t i = 0; i < s->n; i++) {
            for (int64_t j = 0; j <= i; j++) assert_close(l[i * s->n + j], factor[i * s->n + j]);
            *log_det -= log(factor[i * s->n + i]);
        }
        assert_close(*log_det, 0);
        free(l);
        free(log_det);
    }
}

static void cholesky_names_the_first_bad_row_on_every_rank(void **state) {
    (void)state;
    for (int row = 3; row < MOST; row += 11) {
        make_problem(MOST);
        symmetric[row * MOST + row] = -1;
        crux_array *a = make_lower(&sizes[3], symmetric);
        crux_cholesky(world.sequence, a);
        char message[80];
        snprintf(message, sizeof message, "the matrix is not positive definite at row %d", row + 1);
        assert_int_equal(crux_wait(world.sequence), CRUX_ERR_NOT_SPD);
        assert_string_equal(crux_error_message(), message);
        crux_array_destroy(&a);
    }
}

/* op(A) X = B, for an A of n x n. */
static void assert_product(int64_t n, const double *a, bool transposed, const double *x, const double *b) {
    for (int64_t e = 0; e < n * WIDTH; e++) {
        double sum = 0;
        for (int64_t k = 0; k < n; k++)
            sum += a[transposed ? k * n + e / WIDTH : e / WIDTH * n + k] * x[k * WIDTH + e % WIDTH];
        assert_close(sum, b[e]);
    }
}

static void triangles_solve_and_multiply(void **state) {
    (void)state;
    FOR_SIZES (s)
        for (int variant = 0; variant < 4; variant++) {
            const crux_transpose tl = variant & 1;
            make_problem(s->n);
            crux_array *l = make_lower(s, factor), *x = make_sides(s, variant >> 1), *y = make_sides(s, variant >> 1);
            crux_array *z = make_sides(s, variant >> 1);
            crux_triangular_solve(world.sequence, tl, l, x);
            crux_triangular_product(world.sequence, tl, l, y);
            crux_cholesky_solve(world.sequence, l, z);
            double *solved = result_of(x), *multiplied = result_of(y), *twice = result_of(z);
            assert_product(s->n, factor, tl, solved, sides);
            assert_product(s->n, factor, tl, sides, multiplied);
            assert_product(s->n, symmetric, false, twice, sides);
            free(solved);
            free(multiplied);
            free(twice);
            crux_array_destroy(&l);
        }
}

static void inverses_give_the_identity(void **state) {
    (void)state;
    FOR_SIZES (s) {
        const int64_t n = s->n;
        make_problem(n);
        crux_array *l = make_lower(s, factor), *a = make_lower(s, symmetric);
        crux_triangular_inverse(world.sequence, l);
        crux_cholesky(world.sequence, a);
        crux_cholesky_inverse(world.sequence, a);
        double *of_l = result_of(l), *of_a = result_of(a);
        for (int64_t e = 0; e < n * n; e++) {
            const int64_t i = e / n, j = e % n;
            double first = 0, second = 0;
            for (int64_t k = 0; k < n; k++) {
                first += factor[i * n + k] * of_l[k * n + j];
                second += symmetric[i * n + k] * of_a[k >= j ? k * n + j : j * n + k];
            }
            assert_close(first, i == j);
            assert_close(second, i == j);
        }
        free(of_l);
        free(of_a);
    }
}

static void gemm_takes_every_transposition_and_a_lower_result(void **state) {
    (void)state;
    enum { M = 13, K = 17 };
    make_problem(MOST);
    for (int variant = 0; variant < 8; variant++) {
        const int ta = variant & 1, tb = variant >> 1 & 1, lower = variant >> 2, n = lower ? M : 8;
        crux_array *a = make_array(crux_layout_matrix(world.group, CRUX_FLOAT64, ta ? K : M, ta ? M : K, 3), sides);
        crux_array *b = make_array(crux_layout_matrix(world.group, CRUX_FLOAT64, tb ? n : K, tb ? K : n, 3), symmetric);
        crux_layout layout = crux_layout_matrix(world.group, CRUX_FLOAT64, M, n, 3);
        layout.lower = lower;
        crux_array *c = make_array(layout, factor);
        crux_gemm(world.sequence, ta, tb, -2, a, b, c);
        double *got = result_of(c);
        for (int e = 0; e < M * n; e++) {
            const int i = e / n, j = e % n;
            double sum = factor[e];
            for (int k = 0; k < K; k++)
                sum -= 2 * sides[ta ? k * M + i : i * K + k] * symmetric[tb ? j * K + k : k * n + j];
            if (!lower || i >= j) assert_close(got[e], sum);
        }
        free(got);
        crux_array_destroy(&a);
        crux_array_destroy(&b);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cholesky_finds_the_factor_and_its_determinant),
        cmocka_unit_test(cholesky_names_the_first_bad_row_on_every_rank),
        cmocka_unit_test(triangles_solve_and_multiply),
        cmocka_unit_test(inverses_give_the_identity),
        cmocka_unit_test(gemm_takes_every_transposition_and_a_lower_result),
    };
    return cmocka_run_group_tests(tests, world_start, world_stop);
}
