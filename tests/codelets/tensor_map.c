/* SPDX-License-Identifier: BSD-3-Clause */
/* The interpreter of formulas: its functions against libm, and its loops against plain ones in long double. */
#include "tests/codelets/harness.h"

#include <crux/random.h>
#include <crux/tensor_map_codelets.h>

#include <float.h>
#include <string.h>

static void submit(struct trial *t, const char *text, const double *number, crux_map map) {
    crux_formula formula;
    if (crux_formula_compile(&formula, text, number, 0, 0)) fail_msg("%s", crux_error_message());
    map.formula = &formula;
    crux_submit_tensor_map(t->sequence, &map);
}

/* ---- Functions ---- */

static long double sigmoid(long double x) { return 1 / (1 + expl(-x)); }
static long double cdf(long double x) { return erfcl(-x / sqrtl(2)) / 2; }
static long double above(long double x) { return x < 0.5L ? 0.5L : x; }
static long double below(long double x) { return x > 0.5L ? 0.5L : x; }
static long double step(long double x) { return x >= 1 ? -2 : x != x ? 3 : 4; }

static const struct function {
    const char *formula;
    long double (*reference)(long double);
    long double floor, growth; /* The error is within 4 epsilon (|y| (1 + growth x^2) + floor). */
} functions[] = {
    {"x: exp(x)", expl, 0, 0},       {"x: expm1(x)", expm1l, 0, 0},   {"x: log(x)", logl, 0, 0},
    {"x: log1p(x)", log1pl, 0, 0},   {"x: tanh(x)", tanhl, 0, 0},     {"x: sigmoid(x)", sigmoid, 0, 0},
    {"x: cdf(x)", cdf, 0, 1},        {"x: sin(x)", sinl, 0.01L, 0},   {"x: cos(x)", cosl, 0.01L, 0},
    {"x: sqrt(x)", sqrtl, 0, 0},     {"x: abs(x)", fabsl, 0, 0},      {"x: floor(x)", floorl, 0, 0},
    {"x: max(x, 0.5)", above, 0, 0}, {"x: min(0.5, x)", below, 0, 0}, {"x: x >= 1 ? -2 : x != x ? 3 : 4", step, 0, 0}};

static void check_functions(struct trial *t, crux_type type) {
    static const long double special[] = {0,   1e-30L, 1e-7L, 1,    9.99L, 86,    88.7L,    88.8L,
                                          104, 800,    9e5L,  2e6L, 1e12L, 3e38L, INFINITY, NAN};
    const crux_extent *box = EXTENT(700);
    struct trial_piece *x = trial_piece(t, type, box, crux_order_c(1)), *y[CRUX_LEN(functions)];
    for (int i = 0; i < x->count; i++)
        x->before[i] =
            i < 2 * CRUX_LEN(special) ? special[i / 2] * (i % 2 ? -1 : 1) : x->before[i] * powl(4, i % 5 - 1);
    trial_piece_load(x);
    for (int k = 0; k < CRUX_LEN(functions); k++) {
        y[k] = trial_piece(t, type, box, crux_order_c(1));
        submit(t, functions[k].formula, NULL, (crux_map){.box = *box, .input = {x->piece}, .output = {y[k]->piece}});
    }
    assert_int_equal(trial_wait(t), CRUX_OK);
    const long double epsilon = type == CRUX_FLOAT32 ? FLT_EPSILON : DBL_EPSILON;
    for (const struct function *f = functions; f < functions + CRUX_LEN(functions); f++)
        for (int i = 0; i < x->count; i++) {
            const long double at = x->before[i], exact = f->reference(at), got = y[f - functions]->after[i];
            const long double rounded = type == CRUX_FLOAT32 ? (float)exact : (double)exact;
            const long double growth = f->growth * fminl(at * at, 1e4L);
            if (got == rounded || (isnan(got) && isnan(exact))) continue;
            if (!(fabsl(got - exact) <= 4 * epsilon * (fabsl(exact) * (1 + growth) + f->floor) + 2 * FLT_MIN) ||
                isinf(exact))
                fail_msg("%s at %.9Lg is %.17Lg, not %.17Lg", f->formula, at, got, exact);
        }
    trial_clear(t);
}

/* ---- Loops ---- */

static const struct layout {
    int64_t length[4];
    unsigned spread, folded; /* The dimensions along which the second input, and the sums, have length 1. */
    int8_t order[4], other_order[4];
    bool loose;
} layouts[] = {
    {{1, 1, 1, 1}, 0, 0, {0, 1, 2, 3}, {0, 1, 2, 3}, false},
    {{2, 16, 9, 11}, 12, 12, {0, 2, 3, 1}, {0, 2, 3, 1}, false},
    {{2, 3, 19, 23}, 13, 15, {0, 2, 3, 1}, {0, 1, 2, 3}, false},
    {{2, 3, 1, 1100}, 12, 8, {0, 1, 2, 3}, {0, 1, 2, 3}, false},
    {{1, 9, 8, 64}, 11, 11, {0, 1, 2, 3}, {0, 1, 2, 3}, false},
    {{1, 3, 2, 544}, 7, 7, {0, 1, 2, 3}, {0, 1, 2, 3}, false},
    {{3, 5, 7, 9}, 5, 10, {3, 1, 0, 2}, {0, 1, 2, 3}, true},
    {{2, 2, 13, 45}, 0, 6, {0, 1, 2, 3}, {1, 0, 3, 2}, true},
};

static struct trial_piece *piece_for(struct trial *t, const struct layout *l, crux_type type, unsigned ones,
                                     const int8_t *dimension) {
    crux_extent extent = {.dimensions = 4};
    crux_order order = {{0}};
    memcpy(order.dimension, dimension, 4);
    for (int d = 0; d < 4; d++) {
        extent.from[d] = ones >> d & 1 ? 0 : d + 1;
        extent.to[d] = extent.from[d] + (ones >> d & 1 ? 1 : l->length[d]);
    }
    return (l->loose ? trial_loose_piece : trial_piece)(t, type, &extent, order);
}

static int64_t place_in(const struct trial_piece *piece, const int64_t *index, unsigned ones) {
    int64_t own[CRUX_MAX_DIMENSIONS] = {0};
    for (int d = 0; d < 4; d++) own[d] = ones >> d & 1 ? 0 : index[d];
    return trial_place(piece, own);
}

static void check_layout(struct trial *t, const struct layout *l, crux_type type) {
    struct trial_piece *x = piece_for(t, l, CRUX_FLOAT32, 0, l->order), *y = piece_for(t, l, type, 0, l->order);
    struct trial_piece *w = piece_for(t, l, CRUX_INT64, l->spread, l->other_order);
    struct trial_piece *dot = piece_for(t, l, CRUX_FLOAT64, l->folded, l->other_order);
    struct trial_piece *top = piece_for(t, l, CRUX_FLOAT64, l->spread, l->order);
    struct trial_piece *sum = piece_for(t, l, CRUX_FLOAT64, l->folded, l->order);
    submit(t, "x, w | a: a * x + w - i2; sum(x * w); amax(x); sum(x)", (double[]){4},
           (crux_map){.box = x->piece.extent,
                      .input = {x->piece, w->piece},
                      .output = {y->piece, dot->piece, top->piece, sum->piece},
                      .continues = 2});
    assert_int_equal(trial_wait(t), CRUX_OK);
    for (int64_t e = 0; e < top->count; e++) top->before[e] = -INFINITY;
    for (int64_t e = 0; e < sum->count; e++) sum->before[e] = 0;
    for (int64_t e = 0, index[CRUX_MAX_DIMENSIONS]; e < x->count; e++) {
        trial_index(&x->piece.extent, e, index);
        const int64_t spread = place_in(w, index, l->spread), folded = place_in(sum, index, l->folded);
        const long double exact = 4 * x->before[e] + w->before[spread] - index[2];
        assert_near(y->after[e], type == CRUX_INT64 ? truncl(exact) : exact, type == CRUX_FLOAT32 ? 2e-5L : 1e-13L);
        dot->before[folded] += x->before[e] * w->before[spread];
        sum->before[folded] += x->before[e];
        top->before[spread] = fmaxl(top->before[spread], x->before[e]);
    }
    for (int64_t e = 0; e < top->count; e++) assert_near(top->after[e], top->before[e], 0);
    for (int64_t e = 0; e < sum->count; e++) {
        assert_near(sum->after[e], sum->before[e], 1e-12L);
        assert_near(dot->after[e], dot->before[e], 1e-10L);
    }
    trial_clear(t);
}

/* Two outputs swap the halves of one patch, which the task also reads. */
static void check_in_place(struct trial *t) {
    struct trial_piece *both = trial_piece(t, CRUX_FLOAT32, EXTENT(2, 640), crux_order_c(2));
    const crux_piece u = crux_piece_part(&both->piece, EXTENT(1, 640));
    const crux_piece v = crux_piece_part(&both->piece, &(crux_extent){2, {1, 0}, {2, 640}});
    submit(t, "u, v: 2 * v; u", NULL, (crux_map){.box = u.extent, .input = {u, v}, .output = {u, v}});
    assert_int_equal(trial_wait(t), CRUX_OK);
    for (int i = 0; i < 640; i++) {
        assert_near(both->after[i], 2 * both->before[640 + i], 0);
        assert_near(both->after[640 + i], both->before[i], 0);
    }
    trial_clear(t);
}

/* Twelve powers are alive at once, which is more than a device keeps in shared memory. */
static void check_many_registers(struct trial *t) {
    const struct trial_piece *x = trial_piece(t, CRUX_FLOAT32, EXTENT(43), crux_order_c(1));
    const struct trial_piece *y = trial_piece(t, CRUX_FLOAT32, EXTENT(43), crux_order_c(1));
    submit(t,
           "x: a = sin(x); b = a * a; c = b * a; d = c * a; e = d * a; f = e * a; g = f * a; h = g * a; k = h * a;"
           "l = k * a; m = l * a; n = m * a; n - m - l - k - h - g - f - e - d - c - b - a",
           NULL, (crux_map){.box = x->piece.extent, .input = {x->piece}, .output = {y->piece}});
    assert_int_equal(trial_wait(t), CRUX_OK);
    for (int i = 0; i < x->count; i++) {
        long double exact = powl(sinl(x->before[i]), 12);
        for (int power = 1; power < 12; power++) exact -= powl(sinl(x->before[i]), power);
        assert_near(y->after[i], exact, 2e-5L);
    }
    trial_clear(t);
}

static void check_draws(struct trial *t) {
    const crux_extent box = {2, {3, 5}, {20, 44}};
    const uint64_t seed = 0xFEDCBA9876543210U, stream = 7;
    const int64_t columns = 5000000000, first = 11;
    const struct trial_piece *u = trial_piece(t, CRUX_FLOAT32, &box, (crux_order){{1, 0}});
    const struct trial_piece *z = trial_piece(t, CRUX_FLOAT32, &box, crux_order_c(2));
    submit(t, ": uniform; normal", NULL,
           (crux_map){.box = box,
                      .output = {u->piece, z->piece},
                      .shape = {20, columns},
                      .first = first,
                      .seed = seed,
                      .stream = stream});
    assert_int_equal(trial_wait(t), CRUX_OK);
    for (int64_t e = 0, index[CRUX_MAX_DIMENSIONS]; e < u->count; e++) {
        trial_index(&box, e, index);
        const int64_t at = first + index[0] * columns + index[1];
        assert_near(u->after[e], crux_random_uniform(seed, stream, at), FLT_EPSILON);
        assert_near(z->after[e], crux_random_normal(seed, stream, at), 4 * FLT_EPSILON);
    }
    trial_clear(t);
}

static void check_requirements(struct trial *t) {
    for (int limit = 36; limit <= 37; limit++) {
        const struct trial_piece *y = trial_piece(t, CRUX_FLOAT32, EXTENT(37), crux_order_c(1));
        submit(t, "| n: require(i0 < n); n", (double[]){limit},
               (crux_map){.box = y->piece.extent, .output = {y->piece}, .complaint = "too far"});
        assert_int_equal(crux_wait(t->sequence), limit == 37 ? CRUX_OK : CRUX_ERR_INPUT);
        if (limit < 37) assert_non_null(strstr(crux_error_message(), "too far"));
        trial_clear(t);
    }
}

static void check_compiler(void) {
    static const char *const wrong[] = {"",
                                        "x",
                                        "x: y",
                                        "x: x +",
                                        "x: (x",
                                        "x: erf(x)",
                                        "x: max(x)",
                                        "x: x x",
                                        "x: x ? x",
                                        "x: x; x; x; x; x",
                                        "a, b, c, d, e, f, g, h, k: k",
                                        "| a: a"};
    crux_formula formula;
    for (int k = 0; k < CRUX_LEN(wrong); k++)
        assert_int_equal(crux_formula_compile(&formula, wrong[k], NULL, 0, 0), CRUX_ERR_INPUT);
    assert_int_equal(
        crux_formula_compile(&formula, "x, y, w = 1, z | a: z; amin(a > 0 ? x * w : y)", (double[]){1}, 4, 1), CRUX_OK);
    assert_true(formula.reads == 1 && formula.writes == 2 && formula.fold[1] == CRUX_FOLD_MIN && formula.flops == 1);
}

static void test_map(struct trial *t) {
    check_compiler();
    check_functions(t, CRUX_FLOAT32);
    check_functions(t, CRUX_FLOAT64);
    for (int k = 0; k < CRUX_LEN(layouts); k++) {
        check_layout(t, &layouts[k], CRUX_FLOAT32);
        check_layout(t, &layouts[k], k % 2 ? CRUX_FLOAT64 : CRUX_INT64);
    }
    check_in_place(t);
    check_many_registers(t);
    check_draws(t);
    check_requirements(t);
}

const struct codelet_test tensor_map_tests[] = {{"tensor_map", test_map}, {0}};
