/* SPDX-License-Identifier: BSD-3-Clause */
/* The variances and autocorrelations of split chains, and Geyer's (1992) initial monotone sequence. Chains that mix
 * well need a few lags, which are summed directly; the others get all their lags from Fourier transforms. */
#include "graphs/infer/diagnostics/halves.h"
#include "base/size.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    LANES = 8,        /* Independent sums, which the compiler keeps in vectors. */
    LAGS_AT_ONCE = 8, /* For one meeting of the ranks. */
    DIRECT_LAGS = 64  /* About as costly as the transforms. */
};

bool crux_halves_allocate(crux_halves *h, const crux_pool *pool, int64_t length) {
    *h = (crux_halves){.pool = pool, .count = 2 * pool->mine, .length = length, .padded = LAGS_AT_ONCE};
    while (h->padded < 2 * length) h->padded *= 2;
    h->x = crux_allocate(h->count * length + (4 + CRUX_SUM_PARTS) * h->padded, sizeof *h->x);
    if (!h->x) return false;
    h->re = h->x + h->count * length;
    h->im = h->re + h->padded;
    h->cosine = h->im + h->padded;
    h->sine = h->cosine + h->padded;
    h->lags = h->sine + h->padded;
    return true;
}

void crux_halves_free(crux_halves *h) {
    free(h->x);
    h->x = NULL;
}

static double dot(int64_t n, const double *a, const double *b) {
    double lane[LANES] = {0}, sum = 0;
    int64_t i = 0;
    for (; i + LANES <= n; i += LANES) {
#pragma GCC unroll 8
        for (int k = 0; k < LANES; k++) lane[k] += a[i + k] * b[i + k];
    }
    for (; i < n; i++) sum += a[i] * b[i];
    for (int k = 0; k < LANES; k++) sum += lane[k];
    return sum;
}

/* Summed about the first draw, so that a constant's mean is exact. */
static double remove_mean(int64_t n, double *x) {
    double even = 0, odd = 0;
    for (int64_t i = n % 2; i < n; i += 2) {
        even += x[i] - x[0];
        odd += x[i + 1] - x[0];
    }
    const double mean = x[0] + (even + odd) / (double)n;
    for (int64_t i = 0; i < n; i++) x[i] -= mean;
    return mean;
}

void crux_halves_center(crux_halves *h) {
    enum { MEAN, MEAN_SQUARED, VARIANCE, SUMS };
    const double n = (double)h->length, m = 2 * (double)h->pool->chains;
    double sums[CRUX_SUM_PARTS * SUMS] = {0};
    for (double *x = h->x; x < h->x + h->count * h->length; x += 2 * h->length) {
        const double first = remove_mean(h->length, x), second = remove_mean(h->length, x + h->length);
        crux_pool_add(sums, SUMS, MEAN, (first + second) / 2);
        crux_pool_add(sums, SUMS, MEAN_SQUARED, (first * first + second * second) / 2);
        crux_pool_add(sums, SUMS, VARIANCE, dot(2 * h->length, x, x) / (2 * (n - 1)));
    }
    crux_pool_means(h->pool, sums, SUMS);
    h->within = sums[VARIANCE];
    h->pooled = h->within * (n - 1) / n + fmax(sums[MEAN_SQUARED] - sums[MEAN] * sums[MEAN], 0) * m / (m - 1);
}

double crux_halves_rhat(const crux_halves *h) { return h->pooled > 0 ? sqrt(h->pooled / h->within) : NAN; }

/* A stage whose butterflies span `span` finds exp(-i pi j / span) at span + j. */
static void fill_twiddles(crux_halves *h) {
    const int64_t top = h->padded / 2;
    for (int64_t j = 0; j < top; j++) {
        h->cosine[top + j] = cos(M_PI * (double)j / (double)top);
        h->sine[top + j] = -sin(M_PI * (double)j / (double)top);
    }
    for (int64_t i = top - 1; i > 0; i--) {
        h->cosine[i] = h->cosine[2 * i];
        h->sine[i] = h->sine[2 * i];
    }
    h->has_twiddles = true;
}

/* Decimation in frequency, which leaves the spectrum in bit-reversed order. */
static void transform(const crux_halves *h, double *restrict re, double *restrict im) {
    for (int64_t span = h->padded / 2; span > 0; span /= 2) {
        for (int64_t start = 0; start < h->padded; start += 2 * span) {
            for (int64_t a = start, b = start + span, w = span; w < 2 * span; a++, b++, w++) {
                const double x = re[a] - re[b], y = im[a] - im[b];
                re[a] += re[b];
                im[a] += im[b];
                re[b] = x * h->cosine[w] - y * h->sine[w];
                im[b] = x * h->sine[w] + y * h->cosine[w];
            }
        }
    }
}

/* Undoes transform(), but for the factor `padded`. */
static void transform_back(const crux_halves *h, double *restrict re, double *restrict im) {
    for (int64_t span = 1; span < h->padded; span *= 2) {
        for (int64_t start = 0; start < h->padded; start += 2 * span) {
            for (int64_t a = start, b = start + span, w = span; w < 2 * span; a++, b++, w++) {
                const double x = re[b] * h->cosine[w] + im[b] * h->sine[w];
                const double y = im[b] * h->cosine[w] - re[b] * h->sine[w];
                re[b] = re[a] - x;
                im[b] = im[a] - y;
                re[a] += x;
                im[a] += y;
            }
        }
    }
}

static void load_padded(const crux_halves *h, int64_t half, double *to) {
    memcpy(to, h->x + half * h->length, (size_t)h->length * sizeof *to);
    memset(to + h->length, 0, (size_t)(h->padded - h->length) * sizeof *to);
}

/* The real part of the autocorrelation of a + i b is the sum of those of a and b. Returns the lags now known. */
static int64_t find_all_lags(crux_halves *h) {
    const double scale = 0.5 / ((double)h->length * (double)h->padded);
    if (!h->has_twiddles) fill_twiddles(h);
    memset(h->lags, 0, CRUX_SUM_PARTS * (size_t)h->padded * sizeof *h->lags);
    for (int64_t k = 0; k < h->count; k += 2) {
        load_padded(h, k, h->re);
        load_padded(h, k + 1, h->im);
        transform(h, h->re, h->im);
        for (int64_t i = 0; i < h->padded; i++)
            crux_pool_add(h->lags, h->padded, i, (h->re[i] * h->re[i] + h->im[i] * h->im[i]) * scale);
    }
    crux_pool_means(h->pool, h->lags, h->padded);
    memset(h->im, 0, (size_t)h->padded * sizeof *h->im);
    transform_back(h, h->lags, h->im);
    return h->length;
}

static int64_t find_next_lags(crux_halves *h, int64_t known) {
    const int64_t n = h->length;
    double sums[CRUX_SUM_PARTS * LAGS_AT_ONCE] = {0};
    for (const double *x = h->x; x < h->x + h->count * n; x += 2 * n)
        for (int64_t lag = known > 0 ? known : 1; lag < known + LAGS_AT_ONCE && lag < n; lag++)
            crux_pool_add(sums, LAGS_AT_ONCE, lag - known,
                          (dot(n - lag, x, x + lag) + dot(n - lag, x + n, x + n + lag)) / (double)(2 * n));
    crux_pool_means(h->pool, sums, LAGS_AT_ONCE);
    memcpy(h->lags + known, sums, LAGS_AT_ONCE * sizeof *sums);
    return known + LAGS_AT_ONCE;
}

static double autocorrelation(const crux_halves *h, int64_t lag) { return 1 - (h->within - h->lags[lag]) / h->pooled; }

double crux_halves_ess(crux_halves *h) {
    const double size = (double)(2 * h->pool->chains * h->length);
    int64_t known = find_next_lags(h, 0); /* Of a constant too, so that a dry rank sends what a real one does. */
    if (!(h->pooled > 0)) return size;
    double even = 1, pair = 1 + autocorrelation(h, 1), least = pair, tau = -1;
    for (int64_t lag = 2; lag < h->length - 2 && pair > 0; lag += 2) {
        least = fmin(least, pair);
        tau += 2 * least;
        if (lag == known)
            known = lag >= DIRECT_LAGS || (lag >= DIRECT_LAGS / 4 && least > 1) ? find_all_lags(h)
                                                                                : find_next_lags(h, known);
        even = autocorrelation(h, lag);
        pair = even + autocorrelation(h, lag + 1);
    }
    if (even > 0 || pair >= 0) tau += even;
    return size / fmax(tau, 1 / log10(size));
}
