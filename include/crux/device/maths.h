/* SPDX-License-Identifier: BSD-3-Clause */
/* Elementary functions as one text for all devices. They have no branch, table or call, so a loop over them vectorises,
 * which a loop over libm's does not. Each reduces its argument and sums a Taylor series to the last place of `real`.
 * The tests hold them within 4 units of that place. */
#ifndef CRUX_DEVICE_MATHS_H
#define CRUX_DEVICE_MATHS_H

#include <crux/device/dialect.h>

#if CRUX_REAL_BITS == 64
typedef uint64_t crux_word; /* The bits of a real. */
#define CRUX_FRACTION_BITS 52
#define CRUX_EXPONENT_BIAS 1023
#define CRUX_ROUNDER 6755399441055744.0  /* 1.5 x 2^52: adding it leaves the nearest integer in the low bits. */
#define CRUX_LN2_HIGH 0.6931471803691238 /* So short that its product with any exponent is exact. */
#define CRUX_LN2_LOW 1.9082149292705877e-10
#define CRUX_EXP_FLOOR (-300.0)
#else
typedef uint32_t crux_word;
#define CRUX_FRACTION_BITS 23
#define CRUX_EXPONENT_BIAS 127
#define CRUX_ROUNDER 12582912.0f
#define CRUX_LN2_HIGH 0.693359375f
#define CRUX_LN2_LOW (-2.12194440e-4f)
#define CRUX_EXP_FLOOR (-40.0f)
#endif

union crux_bits {
    real value;
    crux_word word;
};

CRUX_INLINE crux_word crux_to_word(real value) {
    union crux_bits bits;
    bits.value = value;
    return bits.word;
}

CRUX_INLINE real crux_from_word(crux_word word) {
    union crux_bits bits;
    bits.word = word;
    return bits.value;
}

CRUX_INLINE real crux_sqrt(real x) {
#if !defined(CRUX_ON_HOST)
    return sqrt(x);
#elif CRUX_REAL_BITS == 64
    return __builtin_sqrt(x);
#else
    return __builtin_sqrtf(x);
#endif
}

/* e^x, for x up to 88 (float) or 709 (double). It is 0 below CRUX_EXP_FLOOR, so that the product of two results is
 * never a denormal number, which many processors multiply a hundred times more slowly. */
CRUX_INLINE real crux_exp(real x) {
    const real shifted = x * CRUX_R(1.4426950408889634) + CRUX_ROUNDER;
    const real n = shifted - CRUX_ROUNDER;
    const real r = (x - n * CRUX_LN2_HIGH) - n * CRUX_LN2_LOW;
    const real r2 = r * r;
    /* (e^r - 1 - r) / r^2, its even and odd powers apart: two short chains of multiplications run side by side. */
#if CRUX_REAL_BITS == 64
    real even = 1.0 / 40320 + r2 * (1.0 / 3628800 + r2 * (1.0 / 479001600));
    real odd = 1.0 / 362880 + r2 * (1.0 / 39916800 + r2 * (1.0 / 6227020800.0));
    even = 1.0 / 720 + r2 * even;
    odd = 1.0 / 5040 + r2 * odd;
#else
    real even = 1.0f / 720;
    real odd = 1.0f / 5040;
#endif
    even = CRUX_R(0.5) + r2 * (CRUX_R(1.0) / 24 + r2 * even);
    odd = CRUX_R(1.0) / 6 + r2 * (CRUX_R(1.0) / 120 + r2 * odd);
    const real power = crux_from_word((crux_to_word(shifted) + CRUX_EXPONENT_BIAS) << CRUX_FRACTION_BITS);
    const real result = (1 + (r + r2 * (even + r * odd))) * power;
    return x < CRUX_EXP_FLOOR ? 0 : result;
}

/* ln x, for a positive normal x = 2^n m with m near 1: ln m = 2 atanh((m - 1) / (m + 1)). */
CRUX_INLINE real crux_log(real x) {
    const crux_word lowest = crux_to_word(CRUX_R(0.70710678118654752));
    const crux_word moved = crux_to_word(x) + (crux_to_word(1) - lowest);
    const real n = crux_from_word(crux_to_word(CRUX_ROUNDER) + (moved >> CRUX_FRACTION_BITS)) -
                   (CRUX_ROUNDER + CRUX_EXPONENT_BIAS);
    const real f = crux_from_word((moved & (((crux_word)1 << CRUX_FRACTION_BITS) - 1)) + lowest) - 1;
    const real s = f / (2 + f);
    const real z = s * s;
#if CRUX_REAL_BITS == 64
    real tail = 2.0 / 17 + z * (2.0 / 19 + z * (2.0 / 21));
    tail = 2.0 / 9 + z * (2.0 / 11 + z * (2.0 / 13 + z * (2.0 / 15 + z * tail)));
#else
    const real tail = 2.0f / 9;
#endif
    const real series = z * (CRUX_R(2.0) / 3 + z * (CRUX_R(2.0) / 5 + z * (CRUX_R(2.0) / 7 + z * tail)));
    return n * CRUX_LN2_HIGH + ((f - s * (f - series)) + n * CRUX_LN2_LOW); /* 2 s = f - s f */
}

/* ln(1 + x), which keeps the digits of a small x. */
CRUX_INLINE real crux_log1p(real x) {
    const real sum = 1 + x;
    return crux_log(sum) + (x - (sum - 1)) / sum;
}

#ifdef CRUX_HAS_DOUBLE
/* sin(pi x), for |x| < 2^51. It is in double whatever `real` is, since a phase needs all its digits. */
CRUX_INLINE double crux_sinpi(double x) {
    const double rounder = 6755399441055744.0;
    const double turn = x - 2 * ((0.5 * x + rounder) - rounder); /* In [-1, 1], exactly. */
    const double folded = turn > 0.5 ? 1 - turn : (turn < -0.5 ? -1 - turn : turn);
    const double r = 3.14159265358979324 * folded;
    const double z = r * r;
    double sum = 1 - z * (1.0 / 342) * (1 - z * (1.0 / 420));
    sum = 1 - z * (1.0 / 156) * (1 - z * (1.0 / 210) * (1 - z * (1.0 / 272) * sum));
    sum = 1 - z * (1.0 / 42) * (1 - z * (1.0 / 72) * (1 - z * (1.0 / 110) * sum));
    return r - r * z * (1.0 / 6) * (1 - z * (1.0 / 20) * sum);
}

/* cos(pi x), likewise. */
CRUX_INLINE double crux_cospi(double x) {
    const double rounder = 6755399441055744.0;
    const double turn = x - 2 * ((0.5 * x + rounder) - rounder);
    return crux_sinpi(0.5 - (turn < 0 ? -turn : turn));
}
#endif

#endif
