/* SPDX-License-Identifier: BSD-3-Clause */
/* Contours and credible regions against closed forms, and the pictures of awkward posteriors. With
 * CRUX_KEEP_PICTURES=FOLDER they stay there, to be looked at. */
#include "apps/common/plot/marginal.h"
#include "tests/common/picture.h"

enum { CHAINS = 8, DRAWS = 750, TOTAL = CHAINS * DRAWS, MOST = 100 };

static double uniform(void) {
    static uint64_t seed = 3;
    seed = seed * 6364136223846793005u + 1442695040888963407u;
    return ((double)(seed >> 11) + 0.5) * 0x1p-53;
}

static double normal(void) {
    const double radius = sqrt(-2 * log(uniform()));
    return radius * cos(2 * M_PI * uniform());
}

/* Of closed rings; anticlockwise is positive. */
static double area_of(const crux_curves *c) {
    double area = 0;
    for (int64_t i = 0; i + 1 < c->count; i++)
        if (!isnan(c->x[i] + c->x[i + 1])) area += (c->x[i] - c->x[i + 1]) * (c->y[i] + c->y[i + 1] - 2 * c->y[0]) / 2;
    return area;
}

static int count_curves(const crux_curves *c) {
    int count = 0;
    for (int64_t i = 0; i < c->count; i++) count += isnan(c->x[i]) != 0;
    return count;
}

static bool holds(const crux_curves *c, double x, double y) {
    bool inside = false;
    for (int64_t i = 0; i + 1 < c->count; i++)
        if ((c->y[i] > y) != (c->y[i + 1] > y))
            inside ^= x < c->x[i] + (y - c->y[i]) / (c->y[i + 1] - c->y[i]) * (c->x[i + 1] - c->x[i]);
    return inside;
}

static void contours_close_and_stop_at_gaps(void **state) {
    (void)state;
    double ring[41][61];
    for (int j = 0; j < 41; j++)
        for (int i = 0; i < 61; i++) ring[j][i] = -fabs(hypot(i - 30, j - 20) - 12);
    crux_curves c = {0};
    assert_int_equal(crux_find_contours(&c, 41, 61, ring[0], -3), CRUX_OK); /* It passes through nodes. */
    assert_int_equal(count_curves(&c), 2);
    assert_true(fabs(area_of(&c) / (M_PI * (15 * 15 - 9 * 9)) - 1) < 0.005);
    for (int64_t i = 0; i < c.count; i++) assert_false(fabs(fabs(hypot(c.x[i] - 30, c.y[i] - 20) - 12) - 3) > 0.02);
    crux_curves_free(&c);

    for (int j = 0; j < 41; j++) ring[j][30] = NAN;
    assert_int_equal(crux_find_contours(&c, 41, 61, ring[0], -3), CRUX_OK);
    assert_int_equal(count_curves(&c), 4);
    crux_curves_free(&c);
}

static void saddles_follow_their_middle(void **state) {
    (void)state;
    const double twins[4][4] = {{0}, {0, 1, 0, 0}, {0, 0, 1, 0}};
    for (int apart = 0; apart < 2; apart++) {
        crux_curves c = {0};
        assert_int_equal(crux_find_contours(&c, 4, 4, twins[0], apart ? 0.6 : 0.4), CRUX_OK);
        assert_int_equal(count_curves(&c), 1 + apart);
        crux_curves_free(&c);
    }
}

static const char *const names[] = {
    "ridge",     "along the ridge", "wall",     "banana",
    "two modes", "Cauchy",          "constant", "a very long name that no panel has the room to show, \xff and more",
    "slow",      "stray chain"};

static void fill_draw(double *x, const double *previous, int64_t chain, int64_t parameters) {
    const double u = normal(), all[] = {1.403 + 6e-4 * u,
                                        -2e7 + 1e5 * (u + 0.05 * normal()),
                                        fabs(normal()),
                                        u * u + 0.4 * normal(),
                                        1e-9 * (normal() + (uniform() < 0.3 ? 8 : 0)),
                                        tan(M_PI * uniform()),
                                        0.25,
                                        uniform(),
                                        (previous && parameters > 8 ? 0.995 * previous[8] : 0) + normal(),
                                        normal() + (chain == 2 ? 3 : 0)};
    for (int p = 0; p < parameters; p++) x[p] = p < CRUX_LEN(all) ? all[p] : normal();
}

static crux_posterior_view awkward(int64_t chains, int64_t draws, int64_t parameters) {
    static double x[TOTAL * MOST];
    static const char *all_names[MOST];
    static crux_diagnostics diagnostics[MOST];
    for (int p = 0; p < MOST; p++) all_names[p] = p < CRUX_LEN(names) ? names[p] : "lens_light.0.center_x";
    for (int64_t i = 0; i < chains * draws; i++)
        fill_draw(x + i * parameters, i % draws ? x + (i - 1) * parameters : NULL, i / draws, parameters);
    const crux_draws view = {.values = x, chains, draws, parameters};
    assert_int_equal(crux_diagnose(&view, 0, parameters, CRUX_DIAGNOSE_ALL, diagnostics), CRUX_OK);
    return (crux_posterior_view){.draws = view, .names = all_names, .diagnostics = diagnostics};
}

static void find_regions(const crux_posterior_view *posterior, int first, int second, crux_curves rings[2]) {
    static const double shares[] = {0.68, 0.95};
    crux_marginal x, y;
    assert_int_equal(crux_marginal_create(&x, posterior, first), CRUX_OK);
    assert_int_equal(crux_marginal_create(&y, posterior, second), CRUX_OK);
    assert_int_equal(crux_credible_regions(&x, &y, 2, shares, rings), CRUX_OK);
    for (int k = 0; k < 2; k++) {
        double inside = 0;
        for (int i = 0; i < TOTAL; i++)
            inside += holds(&rings[k], crux_draw_at(&posterior->draws, i / DRAWS, i % DRAWS, first),
                            crux_draw_at(&posterior->draws, i / DRAWS, i % DRAWS, second));
        assert_true(fabs(inside / TOTAL - shares[k]) < 0.01);
    }
    free(x.place);
    free(y.place);
}

static void regions_hold_their_share_and_have_their_shape(void **state) {
    (void)state;
    const crux_posterior_view posterior = awkward(CHAINS, DRAWS, 6);
    crux_curves rings[5][2] = {0};
    for (int p = 1; p < 6; p++) find_regions(&posterior, 0, p, rings[p - 1]);
    const double root_determinant = 6e-4 * 1e5 * 0.05; /* A Gaussian's region has the area -2 pi ln(1 - share) of it. */
    assert_true(fabs(area_of(&rings[0][0]) / (-2 * M_PI * log(0.32) * root_determinant) - 1) < 0.06);
    assert_true(fabs(area_of(&rings[0][1]) / (-2 * M_PI * log(0.05) * root_determinant) - 1) < 0.06);
    assert_true(holds(&rings[1][0], 1.403 + 1.3 * 6e-4, 0.001)); /* As wide at the wall as anywhere. */
    assert_false(holds(&rings[2][1], 1.403, 2.5));
    assert_int_equal(count_curves(&rings[3][0]), 2);
    for (int k = 0; k < 10; k++) crux_curves_free(&rings[k / 2][k % 2]);
}

static void assert_title(double q16, double q50, double q84, const char *expected) {
    char text[CRUX_NAME_TEXT];
    assert_string_equal(crux_median_with_errors(text, &(crux_diagnostics){.q16 = q16, .q50 = q50, .q84 = q84}),
                        expected);
}

static void titles_round_to_their_errors(void **state) {
    (void)state;
    assert_title(1.40241, 1.403012, 1.40365, "1.40301^{+0.00064}_{\u22120.00060}");
    assert_title(-0.0998, -0.00001, 0.12, "0.00^{+0.12}_{\u22120.10}");
    assert_title(-530, -500, -480, "\u2212500^{+20}_{\u221230}");
    assert_title(2.9e-9, 3.1e-9, 3.4e-9, "3.10^{+0.30}_{\u22120.20} \u00d710^{\u22129}");
    assert_title(0.25, 0.25, 0.25, "0.25");
}

static void any_posterior_is_drawn(void **state) {
    (void)state;
    static const int64_t shapes[][3] = {{CHAINS, DRAWS, 10}, {1, 4, 1}, {20, 40, MOST}, {2, 10, 3}};
    double truth[MOST] = {1.4035, NAN, 0.5, -3};
    for (int i = 0; i < CRUX_LEN(shapes); i++) {
        crux_posterior_view posterior = awkward(shapes[i][0], shapes[i][1], shapes[i][2]);
        posterior.truth = i == 3 ? truth : NULL;
        posterior.title = i == 0 ? "Awkward" : NULL;
        const char *path = picture_path("corner", i);
        assert_int_equal(crux_draw_corner(&posterior, shapes[i][2], NULL, path), CRUX_OK);
        assert_true(share_of_color(path, CRUX_COLOR_BLUE) > 0);
        assert_true((share_of_color(path, CRUX_COLOR_ORANGE) > 0) == (posterior.truth != NULL));
        path = picture_path("trace", i);
        assert_int_equal(crux_draw_traces(&posterior, path), CRUX_OK);
        assert_true((share_of_color(path, CRUX_COLOR_ORANGE) > 0) == (shapes[i][0] > 1));
    }
}

static void a_loss_is_drawn_for_the_stages_that_ran(void **state) {
    (void)state;
    double map[300], svi[300];
    for (int i = 0; i < 300; i++) {
        map[i] = i < 3 ? INFINITY : -1200 + 1e6 * exp(-i / 20.0) + 30;
        svi[i] = i == 7 ? INFINITY : -1150 + 20 * exp(-i / 30.0) + 0.2 * normal();
    }
    for (int stages = 0; stages < 4; stages++) {
        const crux_loss_view loss = {NULL, {stages & 1 ? 300 : 0, 1, map}, {stages & 2 ? 300 : 0, 16, svi}, 1200};
        const char *path = picture_path("loss", stages);
        assert_int_equal(crux_draw_loss(&loss, path), CRUX_OK);
        if (stages == 0)
            assert_int_not_equal(access(path, F_OK), 0);
        else
            assert_true((share_of_color(path, CRUX_COLOR_ORANGE) > 0) == (stages & 1));
    }
}

static void recovery_marks_what_did_not_converge(void **state) {
    (void)state;
    static const int64_t shapes[][2] = {{100, 22}, {1, 1}, {3, MOST}};
    static double truth[2200], median[2200], sd[2200];
    const unsigned char converged[100] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
    for (int i = 0; i < 2200; i++) {
        truth[i] = i % 22 == 3 ? 2 : 1 + 0.2 * normal();
        sd[i] = i % 22 == 4 ? 0 : 0.003 * exp(0.5 * normal());
        median[i] = i % 22 == 5 ? NAN : truth[i] + sd[i] * normal() + (i / 22 == 90);
    }
    for (int i = 0; i < CRUX_LEN(shapes); i++) {
        const crux_recovery_view view = {NULL,  shapes[i][0], shapes[i][1], awkward(1, 4, 1).names,
                                         truth, median,       sd,           converged};
        const char *path = picture_path("recovery", i);
        assert_int_equal(crux_draw_recovery(&view, path), CRUX_OK);
        assert_true((share_of_color(path, CRUX_COLOR_ORANGE) > 0) == (i == 0));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(contours_close_and_stop_at_gaps),
                                       cmocka_unit_test(saddles_follow_their_middle),
                                       cmocka_unit_test(regions_hold_their_share_and_have_their_shape),
                                       cmocka_unit_test(titles_round_to_their_errors),
                                       cmocka_unit_test(any_posterior_is_drawn),
                                       cmocka_unit_test(a_loss_is_drawn_for_the_stages_that_ran),
                                       cmocka_unit_test(recovery_marks_what_did_not_converge)};
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
