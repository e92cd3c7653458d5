/* SPDX-License-Identifier: BSD-3-Clause */
/* The product of pieces against a loop over every value of every letter. */
#include "tests/codelets/harness.h"

#include <stdlib.h>
#include <string.h>

enum { A, B, BIAS, C, OPERANDS, LETTERS = 6 };

struct product_case {
    const char *letters[OPERANDS]; /* From "ijkpqr"; the bias may have none. */
    int64_t length[LETTERS];
    bool adds, loose, mirrored; /* The last runs A backwards along its last dimension. */
};

static int number_of(char letter) { return letter < 'p' ? letter - 'i' : letter - 'p' + 3; }

static struct trial_piece *make_operand(struct trial *trial, const struct product_case *c, int o) {
    crux_extent extent = {.dimensions = (int)strlen(c->letters[o])};
    for (int d = 0; d < extent.dimensions; d++) {
        extent.from[d] = o + d;
        extent.to[d] = o + d + c->length[number_of(c->letters[o][d])];
    }
    return (c->loose ? trial_loose_piece : trial_piece)(trial, CRUX_FLOAT32, &extent, crux_order_c(extent.dimensions));
}

static void add_up(const struct product_case *c, struct trial_piece *const *operand, long double *sum) {
    int64_t step[OPERANDS][LETTERS] = {{0}}, value[LETTERS] = {0}, at[OPERANDS] = {0}, turns = 1;
    for (int o = 0; o < OPERANDS; o++)
        for (int64_t d = operand[o] ? (int64_t)strlen(c->letters[o]) - 1 : -1, stride = 1; d >= 0; d--) {
            const int l = number_of(c->letters[o][d]);
            const bool backwards = o == A && c->mirrored && !c->letters[o][d + 1];
            step[o][l] = backwards ? -stride : stride;
            at[o] += backwards ? c->length[l] - 1 : 0;
            stride *= c->length[l];
        }
    for (int l = 0; l < LETTERS; l++) turns *= c->length[l] ? c->length[l] : 1;
    for (; turns > 0; turns--) {
        sum[at[C]] += operand[A]->before[at[A]] * operand[B]->before[at[B]];
        for (int l = 0; l < LETTERS; l++) {
            const int64_t move = ++value[l] < c->length[l] ? 1 : 1 - value[l];
            for (int o = 0; o < OPERANDS; o++) at[o] += move * step[o][l];
            if (move == 1) break;
            value[l] = 0;
        }
    }
}

static void check(struct trial *trial, const struct product_case *c) {
    struct trial_piece *operand[OPERANDS] = {0};
    for (int o = 0; o < OPERANDS; o++)
        if (c->letters[o]) operand[o] = make_operand(trial, c, o);
    crux_piece a = operand[A]->piece;
    if (c->mirrored) {
        const int last = a.extent.dimensions - 1;
        a.offset += (a.extent.to[last] - a.extent.from[last] - 1) * a.stride[last];
        a.stride[last] = -a.stride[last];
    }
    crux_submit_tensor_product(trial->sequence, (crux_indexed){&a, c->letters[A]},
                               (crux_indexed){&operand[B]->piece, c->letters[B]},
                               (crux_indexed){operand[BIAS] ? &operand[BIAS]->piece : NULL, c->letters[BIAS]},
                               (crux_indexed){&operand[C]->piece, c->letters[C]}, c->adds);
    assert_int_equal(trial_wait(trial), CRUX_OK);
    const struct trial_piece *out = operand[C], *bias = operand[BIAS];
    long double *sum = calloc(out->count, sizeof *sum), largest = 1;
    if (operand[A]->count > 0) add_up(c, operand, sum);
    for (int64_t e = 0; e < out->count; e++) largest = fmaxl(largest, fabsl(sum[e]));
    for (int64_t e = 0; e < out->count; e++) {
        int64_t index[CRUX_MAX_DIMENSIONS];
        trial_index(&out->piece.extent, e, index);
        const int64_t d = bias ? strchr(c->letters[C], c->letters[BIAS][0]) - c->letters[C] : 0;
        const long double start = bias ? bias->before[index[d] - out->piece.extent.from[d]] : 0;
        assert_near(out->after[e], sum[e] + start + (c->adds ? out->before[e] : 0), 4e-6L * largest);
    }
    free(sum);
    trial_clear(trial);
}

/* Large enough for BLAS, and so checked by a projection: (A B') x = A (B' x). */
static void check_large(struct trial *trial) {
    enum { N = 513 };
    const struct product_case c = {{"ik", "jk", "j", "ij"}, {N, N, N}, .adds = false};
    struct trial_piece *operand[OPERANDS];
    for (int o = 0; o < OPERANDS; o++) operand[o] = make_operand(trial, &c, o);
    crux_submit_tensor_product(trial->sequence, (crux_indexed){&operand[A]->piece, "ik"},
                               (crux_indexed){&operand[B]->piece, "jk"}, (crux_indexed){&operand[BIAS]->piece, "j"},
                               (crux_indexed){&operand[C]->piece, "ij"}, false);
    assert_int_equal(trial_wait(trial), CRUX_OK);
    const long double *x = operand[C]->before;
    long double projected[N] = {0};
    for (int e = 0; e < N * N; e++) projected[e % N] += operand[B]->before[e] * x[e / N];
    for (int i = 0; i < N; i++) {
        long double got = 0, wanted = 0;
        for (int j = 0; j < N; j++) {
            got += operand[C]->after[i * N + j] * x[j];
            wanted += operand[A]->before[i * N + j] * projected[j] + operand[BIAS]->before[j] * x[j];
        }
        assert_near(got, wanted, 1e-3L);
    }
    trial_clear(trial);
}

static void test_product(struct trial *trial) {
    static const struct product_case cases[] = {{{"ik", "jk", "j", "ij"}, {56, 40, 13}, .loose = true},
                                                {{"ik", "jk", "j", "ij"}, {7, 19, 401}, .adds = true},
                                                {{"ik", "jk", "j", "ij"}, {3, 35, 401}, .adds = false},
                                                {{"ik", "kj", NULL, "ij"}, {11, 531, 3}, .adds = true, .loose = true},
                                                {{"ki", "kj", NULL, "ij"}, {67, 17, 30}, .adds = true},
                                                {{"ik", "kj", "j", "ji"}, {21, 9, 5}, .mirrored = true},
                                                {{"kpi", "kpj", NULL, "ipj"}, {12, 16, 210, 3}, .adds = false},
                                                {{"ipk", "kpj", "p", "ipj"}, {101, 8, 6, 2}, .adds = false},
                                                {{"qkir", "kjqp", "i", "ijrp"}, {5, 9, 4, 2, 3, 2}, .loose = true},
                                                {{"ik", "k", NULL, "i"}, {9, 0, 1100}, .adds = true},
                                                {{"ki", "k", "i", "i"}, {20, 0, 7}, .adds = false},
                                                {{"pq", "qp", "q", "pq"}, {0, 0, 0, 5, 4}, .adds = false},
                                                {{"ik", "r", NULL, "ij"}, {9, 3, 4, 0, 0, 5}, .adds = false},
                                                {{"pik", "pjk", "i", "pij"}, {261, 9, 20, 2}, .adds = true},
                                                {{"qki", "kqj", "j", "ij"}, {8, 5, 700, 0, 3}, .adds = true},
                                                {{"ik", "jk", "j", "ij"}, {4, 9, 0}, .adds = false}};
    for (int i = 0; i < CRUX_LEN(cases); i++) check(trial, &cases[i]);
    if (trial->device != CRUX_DEVICE_OPENCL) check_large(trial);

    const crux_piece *a = &trial_piece(trial, CRUX_FLOAT32, EXTENT(3, 4), crux_order_c(2))->piece;
    const crux_piece *c = &trial_piece(trial, CRUX_FLOAT32, EXTENT(3, 4), crux_order_c(2))->piece;
    crux_submit_tensor_product(trial->sequence, (crux_indexed){a, "ik"}, (crux_indexed){a, "kj"}, (crux_indexed){0},
                               (crux_indexed){c, "ij"}, false);
    assert_int_equal(crux_wait(trial->sequence), CRUX_ERR_INPUT);
}

const struct codelet_test tensor_product_tests[] = {{"tensor_product", test_product}, {0}};
