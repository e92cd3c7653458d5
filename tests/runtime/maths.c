/* SPDX-License-Identifier: BSD-3-Clause */
/* The vector maths against libm in long double, and Philox against Random123. Compiled for each precision. */
#ifndef CRUX_REAL_BITS
#define CRUX_REAL_BITS 64
#endif
#include "tests/runtime/world.h"

#include <crux/device/philox.h>
#include <float.h>
#if __has_include(<Random123/philox.h>)
#include <Random123/philox.h>
#define HAVE_RANDOM123
#endif

enum { POINTS = 200000 };
static const long double epsilon = CRUX_REAL_BITS == 64 ? DBL_EPSILON : FLT_EPSILON;

/* An epsilon of the value is one to two units in its last place. */
static void assert_close(long double x, long double got, long double wanted, long double unit) {
    if (!(fabsl(got - wanted) <= 2 * unit * fabsl(wanted))) fail_msg("at %.20Lg: %.20Lg, not %.20Lg", x, got, wanted);
}

static double between(double low, double high, int i) { return low + (high - low) * crux_random_uniform(0, 0, i); }

static void exp_is_right_to_its_last_places(void **state) {
    (void)state;
    for (int i = 0; i < POINTS; i++) {
        const real x = (real)(i % 2 ? between(CRUX_EXP_FLOOR, CRUX_REAL_BITS == 64 ? 709 : 88, i) : between(-1, 1, i));
        assert_close(x, crux_exp(x), expl(x), epsilon);
    }
    assert_true(crux_exp(0) == 1 && crux_exp(CRUX_EXP_FLOOR - 1) == 0 && crux_exp(-INFINITY) == 0 &&
                isnan(crux_exp(NAN)));
}

static void logarithms_are_right_to_their_last_places(void **state) {
    (void)state;
    for (int i = 0; i < POINTS; i++) {
        const real x = (real)(i % 2 ? exp(between(-85, 85, i)) : between(0.5, 2, i));
        assert_close(x, crux_log(x), logl(x), epsilon);
        assert_close(x, crux_log1p(x), log1pl(x), epsilon);
    }
    assert_true(crux_log(1) == 0 && crux_log1p(0) == 0);
}

static void sines_keep_their_digits_at_any_phase(void **state) {
    (void)state;
    for (int i = 0; i < POINTS; i++) {
        const double x = i % 2 ? between(-1e9, 1e9, i) : between(-2, 2, i);
        const long double whole = roundl(x), sign = fmodl(whole, 2) == 0 ? 1 : -1;
        assert_close(x, crux_sinpi(x), sign * sinl(M_PIl * (x - whole)), DBL_EPSILON);
        assert_true(fabsl(crux_cospi(x) - sign * cosl(M_PIl * (x - whole))) <= 2 * DBL_EPSILON);
    }
}

/* The three vectors that Salmon et al. (2011) publish. */
static void philox_gives_the_known_answers(void **state) {
    (void)state;
    const struct crux_philox got[] = {crux_philox(0, 0, 0), crux_philox(UINT64_MAX, UINT64_MAX, UINT64_MAX),
                                      crux_philox(0x299f31d0a4093822U, 0x0370734413198a2eU, 0x85a308d3243f6a88U)};
    const struct crux_philox wanted[] = {{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8},
                                         {0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd},
                                         {0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}};
    assert_memory_equal(got, wanted, sizeof wanted);
}

static void philox_equals_random123(void **state) {
    (void)state;
#ifdef HAVE_RANDOM123
    philox4x32_ctr_t counter = {{1, 2, 3, 4}};
    for (uint32_t i = 0; i < 10000; i++) {
        const philox4x32_key_t key = {{counter.v[3] + i, counter.v[1]}};
        const struct crux_philox got =
            crux_philox((uint64_t)key.v[1] << 32 | key.v[0], (uint64_t)counter.v[3] << 32 | counter.v[2],
                        (uint64_t)counter.v[1] << 32 | counter.v[0]);
        counter = philox4x32(counter, key);
        assert_memory_equal(&got, counter.v, sizeof got);
    }
#else
    skip();
#endif
}

static void draws_have_their_distributions(void **state) {
    (void)state;
    assert_true(crux_unit_interval(0, 0) > 0 && crux_unit_interval(UINT32_MAX, UINT32_MAX) < 1);
    double below[2][9] = {{0}};
    for (int i = 0; i < POINTS; i++) {
        const double levels[] = {crux_draw_uniform(1, 2, i), 0.5 * erfc(-crux_random_normal(1, 2, i) / sqrt(2))};
        for (int k = 0; k < 18; k++) below[k / 9][k % 9] += levels[k / 9] < (k % 9 + 1) / 10.0;
    }
    for (int k = 0; k < 18; k++) /* Kolmogorov's bound, at one chance in a thousand. */
        assert_true(fabs(below[k / 9][k % 9] / POINTS - (k % 9 + 1) / 10.0) < 1.95 / sqrt(POINTS));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exp_is_right_to_its_last_places),
        cmocka_unit_test(logarithms_are_right_to_their_last_places),
        cmocka_unit_test(sines_keep_their_digits_at_any_phase),
        cmocka_unit_test(philox_gives_the_known_answers),
        cmocka_unit_test(philox_equals_random123),
        cmocka_unit_test(draws_have_their_distributions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
