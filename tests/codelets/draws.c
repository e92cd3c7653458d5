/* SPDX-License-Identifier: BSD-3-Clause */
/* The codelets that draw for simulations. The host's draws, which are their reference, have tests of their own. */
#include "tests/codelets/harness.h"

#include <crux/lens_codelets.h>
#include <crux/prior.h>

static const uint64_t seed = 0xFEDCBA9876543210U, stream = 0x8000000000000005U;
static const int64_t first = 5000000000; /* Beyond 32 bits. */

static void test_noise(struct trial *t) {
    for (int64_t pixels = 1; pixels < 2000; pixels = 30 * pixels + 3) {
        struct operand *noise = trial_operand(t, CRUX_FLOAT64, pixels, 2, 0);
        const struct operand *images = trial_operand(t, CRUX_FLOAT64, pixels, 3, 0);
        FOR_ELEMENTS (noise, i, j) BEFORE(noise, i, j) = i == 7 ? 0 : fabsl(BEFORE(noise, i, j));
        trial_load(noise);
        crux_submit_lens_noise(t->sequence, seed, stream, first, noise->tile, images->tile);
        trial_wait(t);
        FOR_ELEMENTS (images, i, j) {
            const long double flux = BEFORE(images, i, j);
            const long double sigma = sqrtl(BEFORE(noise, i, 0) + fmaxl(flux, 0) * BEFORE(noise, i, 1));
            assert_near(AFTER(images, i, j), flux + sigma * crux_random_normal(seed, stream, (first + j) * pixels + i),
                        1e-14);
        }
        trial_clear(t);
    }
}

/* The host finds its quantiles by bisection. */
static void test_prior_draw(struct trial *t) {
    static const crux_prior priors[] = {{CRUX_PRIOR_NORMAL, {-3, 2}},
                                        {CRUX_PRIOR_LOGNORMAL, {1.25, 0.4}},
                                        {CRUX_PRIOR_UNIFORM, {2, 6}},
                                        {CRUX_PRIOR_LOGUNIFORM, {0.05, 5}},
                                        {CRUX_PRIOR_TRUNCNORMAL, {2, 0.25, 1.9, 3}},
                                        {CRUX_PRIOR_TRUNCNORMAL, {0, 0.1, 2, 3}},
                                        {CRUX_PRIOR_TRUNCNORMAL, {0, 0.1, -1, -0.99}}};
    const int d = CRUX_LEN(priors);
    crux_array *table = NULL;
    assert_int_equal(crux_prior_table_create(&table, crux_context_group(t->context), d, priors), CRUX_OK);
    const struct operand *x = trial_operand(t, CRUX_FLOAT64, d, 301, 0);
    crux_submit_prior_draw(t->sequence, seed, stream, first, crux_tile_at(table, 0, 0), x->tile);
    trial_wait(t);
    FOR_ELEMENTS (x, i, j)
        assert_near(AFTER(x, i, j), crux_prior_draw(&priors[i], seed, stream, (first + j) * d + i), 1e-13);
    trial_clear(t);
    crux_array_destroy(&table);
}

const struct codelet_test draw_tests[] = {{"prior_draw", test_prior_draw}, {"lens_noise", test_noise}, {0}};
