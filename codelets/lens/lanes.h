/* SPDX-License-Identifier: BSD-3-Clause */
/* `lanes`, the type in which a profile's formula is written: one sample on a device, and a vector register of samples
 * on a core. A series whose length is known only at run time then needs no help from the vectoriser, and every sample
 * goes through the same instructions. A NaN passes through each function here. */
#ifndef CRUX_CODELETS_LENS_LANES_H
#define CRUX_CODELETS_LENS_LANES_H

#include <crux/device/maths.h>

#define LENS_LN2 0.69314718055994531
#define LENS_LOG2E 1.4426950408889634
#define LENS_PI 3.14159265358979324

#ifndef CRUX_ON_HOST
typedef real lanes;
#define BUNDLE 1
#define FOR_BUNDLE(b) for (int b = 0; (b) < BUNDLE; (b)++)
#define LANES_IF(condition, yes, no) ((condition) ? (yes) : (no))
CRUX_INLINE lanes lanes_of(real x) { return x; }
CRUX_INLINE lanes lanes_at_least(lanes x, real bound) { return x < bound ? bound : x; }
CRUX_INLINE lanes lanes_at_most(lanes x, real bound) { return x > bound ? bound : x; }
CRUX_INLINE lanes lanes_sqrt(lanes x) { return sqrt(x); }
CRUX_INLINE lanes lanes_log2(lanes x) { return log2(x) + (x - x); }
CRUX_INLINE lanes lanes_exp2_at_most(lanes x, real bound) { return exp2(lanes_at_most(x, bound)); }

#else
#if defined(__AVX512F__)
#define LANES_BYTES 64
#define LANES_X86(name) _mm512_##name
#elif defined(__AVX__)
#define LANES_BYTES 32
#define LANES_X86(name) _mm256_##name
#else
#define LANES_BYTES 16
#ifdef __SSE2__
#define LANES_X86(name) _mm_##name
#endif
#endif
#define BUNDLE 4 /* Vectors that a long chain of dependent steps takes side by side. */
#define FOR_BUNDLE(b) _Pragma("GCC unroll 4") for (int64_t b = 0; (b) < BUNDLE; (b)++)
#define LANES ((int)(LANES_BYTES / sizeof(real)))

typedef real lanes __attribute__((vector_size(LANES_BYTES), aligned(sizeof(real))));
typedef crux_word lanes_bits __attribute__((vector_size(LANES_BYTES)));

#define LANES_IF(condition, yes, no) lanes_choose((lanes_bits)(condition), yes, no)
CRUX_INLINE lanes lanes_choose(lanes_bits mask, lanes yes, lanes no) {
    return (lanes)((mask & (lanes_bits)yes) | (~mask & (lanes_bits)no));
}

CRUX_INLINE lanes lanes_of(real x) { return x - (lanes){0}; }

#ifdef LANES_X86
#include <immintrin.h>
#if CRUX_REAL_BITS == 64
#define LANES_CALL(name) LANES_X86(name##_pd)
#else
#define LANES_CALL(name) LANES_X86(name##_ps)
#endif
/* These instructions return their second operand if either is NaN. */
CRUX_INLINE lanes lanes_at_least(lanes x, real bound) { return LANES_CALL(max)(lanes_of(bound), x); }
CRUX_INLINE lanes lanes_at_most(lanes x, real bound) { return LANES_CALL(min)(lanes_of(bound), x); }
CRUX_INLINE lanes lanes_sqrt(lanes x) { return LANES_CALL(sqrt)(x); }
#else
CRUX_INLINE lanes lanes_at_least(lanes x, real bound) { return LANES_IF(x < bound, lanes_of(bound), x); }
CRUX_INLINE lanes lanes_at_most(lanes x, real bound) { return LANES_IF(x > bound, lanes_of(bound), x); }
CRUX_INLINE lanes lanes_sqrt(lanes x) {
    for (int i = 0; i < LANES; i++) x[i] = crux_sqrt(x[i]);
    return x;
}
#endif

/* For a positive normal x, by the reduction of crux_log(). */
CRUX_INLINE lanes lanes_log2(lanes x) {
    const crux_word lowest = crux_to_word(CRUX_R(0.70710678118654752));
    const lanes_bits moved = (lanes_bits)x + (crux_to_word(1) - lowest);
    const lanes n =
        (lanes)(crux_to_word(CRUX_ROUNDER) + (moved >> CRUX_FRACTION_BITS)) - (CRUX_ROUNDER + CRUX_EXPONENT_BIAS);
    const lanes m = (lanes)((moved & (((crux_word)1 << CRUX_FRACTION_BITS) - 1)) + lowest);
    const lanes s = (m - 1) / (m + 1), z = s * s;
    enum { TERMS = CRUX_REAL_BITS == 64 ? 10 : 4 };
    lanes series = lanes_of((real)(2 * LENS_LOG2E / (2 * TERMS - 1)));
#pragma GCC unroll 16
    for (int k = TERMS - 2; k >= 0; k--) series = series * z + (real)(2 * LENS_LOG2E / (2 * k + 1));
    return s * series + (x * 0 + n);
}

/* 2^min(x, bound). At the ends of the range of exponents, the bits of the power are those of 0 and of infinity. */
CRUX_INLINE lanes lanes_exp2_at_most(lanes x, real bound) {
    const real rounder = CRUX_ROUNDER + CRUX_EXPONENT_BIAS;
    x = lanes_at_most(lanes_at_least(x, -CRUX_EXPONENT_BIAS), bound);
    const lanes shifted = x + rounder, r = x - (shifted - rounder);
    static const double taylor[] = {1,
                                    0.69314718055994531,
                                    0.24022650695910071,
                                    0.055504108664821580,
                                    9.6181291076284772e-3,
                                    1.3333558146428443e-3,
                                    1.5403530393381610e-4,
                                    1.5252733804059840e-5,
                                    1.3215486790144309e-6,
                                    1.0178086009239700e-7,
                                    7.0549116208011233e-9,
                                    4.4455382718708115e-10,
                                    2.5678435993488205e-11}; /* (ln 2)^k / k! */
    enum { DEGREE = CRUX_REAL_BITS == 64 ? 12 : 6 };
    lanes series = lanes_of((real)taylor[DEGREE]);
#pragma GCC unroll 16
    for (int k = DEGREE - 1; k >= 0; k--) series = series * r + (real)taylor[k];
    return series * (lanes)((lanes_bits)shifted << CRUX_FRACTION_BITS);
}

CRUX_INLINE double lanes_total(lanes x) {
    real total = 0;
#pragma omp simd reduction(+ : total)
    for (int i = 0; i < LANES; i++) total += x[i];
    return total;
}
#endif

CRUX_INLINE lanes lanes_exp2(lanes x) { return lanes_exp2_at_most(x, CRUX_EXPONENT_BIAS + 1); }

/* ln(1 + x), which keeps the digits of a small x. */
CRUX_INLINE lanes lanes_log1p(lanes x) {
    const lanes sum = 1 + x;
    return (real)LENS_LN2 * lanes_log2(sum) + (x - (sum - 1)) / sum;
}

/* ---- A position, a deflection or a cotangent of one, as the complex number x + iy ---- */

struct pair {
    lanes x, y;
};

CRUX_INLINE struct pair pair_of(lanes x, lanes y) {
    const struct pair z = {x, y};
    return z;
}

CRUX_INLINE struct pair pair_add(struct pair a, struct pair b) { return pair_of(a.x + b.x, a.y + b.y); }
CRUX_INLINE struct pair pair_subtract(struct pair a, struct pair b) { return pair_of(a.x - b.x, a.y - b.y); }
CRUX_INLINE struct pair pair_scale(lanes factor, struct pair a) { return pair_of(factor * a.x, factor * a.y); }
CRUX_INLINE lanes pair_dot(struct pair a, struct pair b) { return a.x * b.x + a.y * b.y; }
/* The part of b along i a. */
CRUX_INLINE lanes pair_across(struct pair a, struct pair b) { return a.x * b.y - a.y * b.x; }
CRUX_INLINE struct pair pair_square(struct pair a) { return pair_of(a.x * a.x - a.y * a.y, (a.x + a.x) * a.y); }

CRUX_INLINE struct pair pair_times(struct pair a, struct pair b) {
    return pair_of(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

/* g times the conjugate of d. If f is holomorphic with the derivative d, this takes a cotangent g of f back through it.
 */
CRUX_INLINE struct pair pair_back(struct pair g, struct pair d) { return pair_of(pair_dot(d, g), pair_across(d, g)); }

#endif
