/* SPDX-License-Identifier: BSD-3-Clause */
/* The Fourier transforms against their definition, summed in long double along one dimension after another. */
#include "config.h"

#include "tests/codelets/harness.h"

#include <complex.h>
#include <stdlib.h>

/* VkFFT builds each plan for seconds, so OpenCL takes only the first few unless the check is full. */
static const struct size {
    crux_fft_shape shape;
    int64_t columns;
} sizes[] = {{{{24, 10}}, 3},  {{{3, 2, 5}}, 2},  {{{1}}, 2},       {{{2}}, 1},      {{{97}}, 3},
             {{{0, 6}}, 1},    {{{12, 1, 7}}, 2}, {{{10, 3}}, 1},   {{{74, 37}}, 2}, {{{17, 19}}, 1},
             {{{8, 5, 6}}, 2}, {{{1000}}, 5},     {{{144, 72}}, 1}, {{{22, 2}}, 4}};
enum { FEW_SIZES = 2 };

static int sizes_to_try(const struct trial *trial) {
    if (trial->device != CRUX_DEVICE_OPENCL) return CRUX_LEN(sizes);
#ifndef CRUX_HAVE_VKFFT
    skip();
#endif
    const char *full = getenv("CRUX_CHECK_FULL");
    return full && *full == '1' ? CRUX_LEN(sizes) : trial->type == CRUX_FLOAT32 ? FEW_SIZES : 1;
}

static void transform_along(long double complex *x, int64_t count, int64_t n, int64_t stride) {
    long double complex *root = calloc(2 * n, sizeof *root), *line = root + n;
    for (int64_t k = 0; k < n; k++) root[k] = cexpl(-2 * M_PIl * I * k / n);
    for (int64_t first = 0; first < count; first++) {
        if (first / stride % n != 0) continue;
        for (int64_t j = 0; j < n; j++) line[j] = x[first + j * stride];
        for (int64_t k = 0; k < n; k++) {
            long double complex sum = 0;
            for (int64_t j = 0; j < n; j++) sum += line[j] * root[j * k % n];
            x[first + k * stride] = sum;
        }
    }
    free(root);
}

/* The spectrum of `values`, into the `before` of `spectrum`. */
static void exact_spectrum(crux_fft_shape shape, const struct operand *values, struct operand *spectrum) {
    const int64_t count = values->rows, n0 = crux_fft_length(shape, 0), kept = n0 / 2 + 1;
    long double complex *x = calloc(count, sizeof *x);
    for (int64_t j = 0; j < values->columns; j++) {
        for (int64_t i = 0; i < count; i++) x[i] = BEFORE(values, i, j);
        for (int64_t d = 0, stride = 1; d < 3; stride *= crux_fft_length(shape, (int)d++))
            transform_along(x, count, crux_fft_length(shape, (int)d), stride);
        for (int64_t k = 0; k < spectrum->rows / 2; k++) {
            BEFORE(spectrum, 2 * k, j) = creall(x[k / kept * n0 + k % kept]);
            BEFORE(spectrum, 2 * k + 1, j) = cimagl(x[k / kept * n0 + k % kept]);
        }
    }
    free(x);
}

/* An element's error grows at most as log n, relative to the elements' typical size. VkFFT's butterfly of 11 saves
 * products by sums that cancel, and has about the error of a plain sum of 11 terms. */
static long double tolerance(const struct trial *trial, int64_t count) {
    const bool cancels = trial->device == CRUX_DEVICE_OPENCL && count % 11 == 0;
    return trial->epsilon * (2 + log2l(count) + (cancels ? 11 : 0));
}

static void test_forward(struct trial *trial) {
    for (const struct size *size = sizes; size < sizes + sizes_to_try(trial); size++) {
        const int64_t count = crux_fft_value_rows(size->shape);
        struct operand *values = trial_operand(trial, trial->type, count, size->columns, 0);
        struct operand *spectrum =
            trial_operand(trial, trial->type, crux_fft_spectrum_rows(size->shape), size->columns, 0);
        crux_submit_fft_forward(trial->sequence, size->shape, values->tile, spectrum->tile);
        trial_wait(trial);
        exact_spectrum(size->shape, values, spectrum);
        FOR_ELEMENTS (spectrum, i, j)
            assert_near(AFTER(spectrum, i, j), BEFORE(spectrum, i, j), sqrtl(count) * tolerance(trial, count));
        FOR_ELEMENTS (values, i, j) assert_near(AFTER(values, i, j), BEFORE(values, i, j), 0);
        trial_clear(trial);
    }
}

static void test_backward(struct trial *trial) {
    for (const struct size *size = sizes; size < sizes + sizes_to_try(trial); size++) {
        const int64_t count = crux_fft_value_rows(size->shape);
        struct operand *wanted = trial_operand(trial, trial->type, count, size->columns, 0);
        struct operand *values = trial_operand(trial, trial->type, count, size->columns, 0);
        struct operand *spectrum =
            trial_operand(trial, trial->type, crux_fft_spectrum_rows(size->shape), size->columns, 0);
        exact_spectrum(size->shape, wanted, spectrum);
        trial_load(spectrum);
        crux_submit_fft_backward(trial->sequence, size->shape, spectrum->tile, values->tile);
        trial_wait(trial);
        FOR_ELEMENTS (values, i, j)
            assert_near(AFTER(values, i, j) / count, BEFORE(wanted, i, j), tolerance(trial, count));
        trial_clear(trial);
    }
}

static long double complex number(const long double *parts) { return parts[0] + I * parts[1]; }

static void test_product(struct trial *trial) {
    for (int choice = 0; choice < 8; choice++) {
        const bool correlate = choice & 1, shared = choice & 2, in_place = choice & 4;
        const int64_t rows = choice == 0 ? 2 : 602, columns = 3;
        struct operand *filter = trial_operand(trial, trial->type, rows, shared ? 1 : columns, 0);
        struct operand *in = trial_operand(trial, trial->type, rows, columns, 0);
        struct operand *out = in_place ? in : trial_operand(trial, trial->type, rows, columns, 0);
        crux_submit_fft_product(trial->sequence, correlate ? CRUX_CORRELATE : CRUX_CONVOLVE, -0.75, filter->tile,
                                in->tile, out->tile);
        trial_wait(trial);
        FOR_ELEMENTS (out, i, j) {
            if (i % 2) continue;
            const long double complex f = number(&BEFORE(filter, i, shared ? 0 : j));
            const long double complex wanted = -0.75L * (correlate ? conjl(f) : f) * number(&BEFORE(in, i, j));
            assert_near(cabsl(number(&AFTER(out, i, j)) - wanted), 0, 3 * trial->epsilon);
        }
        trial_clear(trial);
    }
}

const struct codelet_test fft_tests[] = {
    {"fft_forward", test_forward}, {"fft_backward", test_backward}, {"fft_product", test_product}, {NULL, NULL}};
