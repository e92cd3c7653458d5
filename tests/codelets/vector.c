/* SPDX-License-Identifier: BSD-3-Clause */
/* The element-wise codelets. */
#include "tests/codelets/harness.h"

static const struct shape { int64_t rows, columns; } shapes[] = {{1, 1}, {15, 3}, {17, 40}, {1031, 2}, {8209, 2}};
#define FOR_SHAPES(s) for (const struct shape *(s) = shapes; (s) < shapes + CRUX_LEN(shapes); (s)++)

static void test_fill(struct trial *t) {
    FOR_SHAPES (s) {
        const struct operand *x = trial_operand(t, t->type, s->rows, s->columns, 0);
        crux_submit_fill(t->sequence, -2.5, x->tile);
        trial_wait(t);
        FOR_ELEMENTS (x, i, j) assert_near(AFTER(x, i, j), -2.5, 0);
        trial_clear(t);
    }
}

static void test_axpy(struct trial *t) {
    FOR_SHAPES (s) {
        const struct operand *x = trial_operand(t, t->type, s->rows, s->columns, 0);
        const struct operand *y = trial_operand(t, t->type, s->rows, s->columns, 0);
        crux_submit_axpy(t->sequence, 0.75, x->tile, y->tile);
        trial_wait(t);
        FOR_ELEMENTS (y, i, j) assert_near(AFTER(y, i, j), BEFORE(y, i, j) + 0.75L * BEFORE(x, i, j), t->epsilon);
        trial_clear(t);
    }
}

/* The host's draws are tested against Random123 and libm in tests/runtime/maths.c. */
static void test_random(struct trial *t) {
    const uint64_t seed = 0xFEDCBA9876543210U, stream = 0x8000000000000005U;
    FOR_SHAPES (s) {
        const struct operand *u = trial_operand(t, t->type, s->rows, s->columns, 0);
        const struct operand *z = trial_operand(t, t->type, s->rows, s->columns, 0);
        crux_submit_random(t->sequence, CRUX_UNIFORM, seed, stream, u->tile);
        crux_submit_random(t->sequence, CRUX_NORMAL, seed, stream, z->tile);
        trial_wait(t);
        FOR_ELEMENTS (u, i, j) {
            const int64_t index = (i + GUARD) * (s->columns + 2L * GUARD) + j + GUARD;
            assert_near(AFTER(u, i, j), crux_random_uniform(seed, stream, index),
                        t->type == CRUX_FLOAT64 ? 0 : t->epsilon);
            assert_near(AFTER(z, i, j), crux_random_normal(seed, stream, index), 8 * t->epsilon);
        }
        trial_clear(t);
    }
}

static long double column_product(const struct operand *x, int64_t i, const struct operand *y, int64_t j) {
    long double sum = 0;
    for (int64_t k = 0; k < x->rows; k++) sum += BEFORE(x, k, i) * BEFORE(y, k, j);
    return sum;
}

static void test_dots(struct trial *t) {
    FOR_SHAPES (s) {
        const struct operand *x = trial_operand(t, t->type, s->rows, s->columns, 0);
        const struct operand *y = trial_operand(t, t->type, s->rows, s->columns, 0);
        const struct operand *few = trial_operand(t, t->type, s->rows, 3, 0);
        const struct operand *all = trial_operand(t, CRUX_FLOAT64, s->columns, 3, 0);
        const struct operand *paired = trial_operand(t, CRUX_FLOAT64, s->columns, 1, 0);
        const struct operand *one = trial_operand(t, CRUX_FLOAT64, 1, 1, 0);
        crux_submit_dots(t->sequence, x->tile, few->tile, all->tile);
        crux_submit_column_dots(t->sequence, x->tile, y->tile, paired->tile);
        crux_submit_dot(t->sequence, x->tile, y->tile, one->tile);
        trial_wait(t);
        const long double tolerance = 3e-16L * (s->rows + 2); /* Of float64, whatever the tiles are. */
        long double total = BEFORE(one, 0, 0);
        FOR_ELEMENTS (all, i, j)
            assert_near(AFTER(all, i, j), BEFORE(all, i, j) + column_product(x, i, few, j), tolerance);
        for (int64_t i = 0; i < s->columns; i++) {
            assert_near(AFTER(paired, i, 0), BEFORE(paired, i, 0) + column_product(x, i, y, i), tolerance);
            total += column_product(x, i, y, i);
        }
        assert_near(AFTER(one, 0, 0), total, tolerance * s->columns);
        trial_clear(t);
    }
}

/* Three dimensions, cut differently on the two sides, so that the overlaps lie inside the tiles. */
static void check_copy_of_boxes(struct trial *t, crux_type type) {
    enum { COUNT = 5 * 6 * 7 };
    crux_layout layout = {.type = type, .dimensions = 3, .shape = {5, 6, 7}, .tile = {3, 4, 5}};
    crux_array *from = NULL, *to = NULL;
    double values[COUNT], copied[COUNT];
    for (int i = 0; i < COUNT; i++) values[i] = i - 100;
    assert_int_equal(crux_array_create(&from, crux_context_group(t->context), &layout), CRUX_OK);
    layout.tile[0] = layout.tile[1] = 5;
    layout.tile[2] = 3;
    assert_int_equal(crux_array_create(&to, crux_context_group(t->context), &layout), CRUX_OK);
    assert_int_equal(crux_array_set(from, values), CRUX_OK);
    crux_copy(t->sequence, from, to);
    trial_wait(t);
    assert_int_equal(crux_array_get(to, copied), CRUX_OK);
    assert_memory_equal(copied, values, sizeof values);
    crux_array_destroy(&from);
    crux_array_destroy(&to);
}

static void test_copy(struct trial *t) {
    for (crux_type source = CRUX_FLOAT64; source <= CRUX_FLOAT32; source++)
        FOR_SHAPES (s) {
            const struct operand *from = trial_operand(t, source, s->rows, s->columns, 0);
            const struct operand *to = trial_operand(t, t->type, 16, 3, 0);
            crux_submit_copy(t->sequence, from->tile, to->tile);
            trial_wait(t);
            FOR_ELEMENTS (to, i, j)
                assert_near(AFTER(to, i, j), i < s->rows && j < s->columns ? BEFORE(from, i, j) : BEFORE(to, i, j),
                            source == t->type ? 0 : t->epsilon / 2);
            trial_clear(t);
        }
    check_copy_of_boxes(t, t->type);
    check_copy_of_boxes(t, t->type == CRUX_FLOAT64 ? CRUX_INT64 : CRUX_INT32);
}

const struct codelet_test vector_tests[] = {{"fill", test_fill}, {"axpy", test_axpy}, {"random", test_random},
                                            {"dots", test_dots}, {"copy", test_copy}, {0}};
