/* SPDX-License-Identifier: BSD-3-Clause */
/* The light without a cusp: UNIFORM, GAUSSIAN_ELLIPSE and SHAPELETS (Refregier 2003). */
#ifndef CRUX_CODELETS_LENS_PROFILES_SMOOTH_H
#define CRUX_CODELETS_LENS_PROFILES_SMOOTH_H

#include "codelets/lens/profiles/frame.h"

enum { SMOOTH_SUM = SUM_OWN, SMOOTH_SUM_STRETCH };

CRUX_INLINE int uniform_prepare(const double *p, CRUX_GLOBAL real *c) {
    frame_prepare(p, 1, p[SLOT_STRENGTH], c);
    return 1;
}

CRUX_INLINE lanes uniform_value(int stages, LENS_CONSTANTS c, struct pair w, const lanes *memo) {
    (void)stages, (void)c, (void)w, (void)memo;
    return lanes_of(1);
}

CRUX_INLINE struct pair uniform_adjoint(LENS_CONSTANTS c, struct pair w, const lanes *memo, lanes g, lanes *sum) {
    (void)c, (void)w, (void)memo;
    sum[SMOOTH_SUM] += g;
    return pair_of(lanes_of(0), lanes_of(0));
}

CRUX_INLINE double uniform_finish(const double *p, double amplitude, const double *sum, double *d) {
    (void)p, (void)amplitude;
    d[SLOT_STRENGTH] = sum[SMOOTH_SUM];
    return 0;
}

/* ---- I = exp(-|w|^2 / 2) / (2 pi sigma^2), with w in units of sigma ---- */

enum { GAUSSIAN_PEAK = AT_OWN };

CRUX_INLINE lanes gaussian_bell(lanes r2) { return lanes_exp2((real)(-0.5 * LENS_LOG2E) * r2); }

CRUX_INLINE int gaussian_prepare(const double *p, CRUX_GLOBAL real *c) {
    frame_prepare(p, p[SLOT_RADIUS], p[SLOT_STRENGTH], c);
    c[GAUSSIAN_PEAK] = (real)(1 / (2 * LENS_PI * p[SLOT_RADIUS] * p[SLOT_RADIUS]));
    return 1;
}

CRUX_INLINE lanes gaussian_value(int stages, LENS_CONSTANTS c, struct pair w, lanes *memo) {
    (void)stages;
    return memo[0] = c[GAUSSIAN_PEAK] * gaussian_bell(pair_dot(w, w));
}

CRUX_INLINE struct pair gaussian_adjoint(LENS_CONSTANTS c, struct pair w, const lanes *memo, lanes g, lanes *sum) {
    (void)c;
    const lanes light = g * memo[0];
    sum[SMOOTH_SUM] += light;
    sum[SMOOTH_SUM_STRETCH] -= light * pair_dot(w, w);
    return pair_scale(-light, w);
}

CRUX_INLINE double gaussian_finish(const double *p, double amplitude, const double *sum, double *d) {
    d[SLOT_STRENGTH] = sum[SMOOTH_SUM];
    d[SLOT_RADIUS] = -amplitude * (sum[SMOOTH_SUM_STRETCH] + 2 * sum[SMOOTH_SUM]) / p[SLOT_RADIUS];
    return 0;
}

/* ---- I = sum of amp_ab phi_a(Re w) phi_b(Im w), with w in units of beta. The list of constants holds the two factors
 *      of each step of the recurrence, and then the amplitudes. ---- */

CRUX_INLINE int shapelets_amplitudes_at(int order) { return AT_LIST + 2 * (order + 1); }
CRUX_INLINE int shapelets_index(int a, int b) { return (a + b) * (a + b + 1) / 2 + b; }

CRUX_INLINE int shapelets_prepare(const double *p, CRUX_GLOBAL real *c) {
    frame_prepare(p, p[SLOT_RADIUS], 1, c);
    c[AT_TERMS] = (real)p[SLOT_SLOPE];
    for (int n = 0; n <= (int)p[SLOT_SLOPE]; n++) {
        c[AT_LIST + 2 * n] = (real)sqrt(2.0 / (n + 1));
        c[AT_LIST + 2 * n + 1] = (real)sqrt(n / (n + 1.0));
    }
    return 1;
}

/* phi_n and phi_{n-1}. Starting from the bell, and not from the polynomial, nothing overflows. */
struct hermite {
    lanes now, before;
};

CRUX_INLINE struct hermite hermite_first(lanes x) {
    const struct hermite phi = {CRUX_R(0.75112554446494248) * gaussian_bell(x * x), lanes_of(0)};
    return phi;
}

CRUX_INLINE struct hermite hermite_next(LENS_CONSTANTS c, int n, lanes x, struct hermite phi) {
    const struct hermite next = {c[AT_LIST + 2 * n] * x * phi.now - c[AT_LIST + 2 * n + 1] * phi.before, phi.now};
    return next;
}

/* phi_n' + x phi_n = sqrt(2 n) phi_{n-1}. */
CRUX_INLINE lanes hermite_lowered(LENS_CONSTANTS c, int n, struct hermite phi) {
    return n > 0 ? (real)n * c[AT_LIST + 2 * n - 2] * phi.before : lanes_of(0);
}

/* One function of the basis, alone. */
CRUX_INLINE lanes shapelets_basis(LENS_CONSTANTS c, struct pair w, int index) {
    int order = 0;
    while (shapelets_index(order + 1, 0) <= index) order++;
    const int b = index - shapelets_index(order, 0);
    struct hermite along_x = hermite_first(w.x), along_y = hermite_first(w.y);
    for (int n = 0; n < order - b; n++) along_x = hermite_next(c, n, w.x, along_x);
    for (int n = 0; n < b; n++) along_y = hermite_next(c, n, w.y, along_y);
    return along_x.now * along_y.now;
}

CRUX_INLINE lanes shapelets_sum(LENS_CONSTANTS c, struct pair w, struct pair *slope) {
    const int order = (int)c[AT_TERMS];
    const struct hermite first_y = hermite_first(w.y);
    struct hermite along_x = hermite_first(w.x);
    lanes light = lanes_of(0);
    *slope = pair_of(light, light);
    for (int a = 0; a <= order; a++) {
        struct hermite along_y = first_y;
        lanes row = lanes_of(0), row_lowered = lanes_of(0);
        for (int b = 0; a + b <= order; b++) {
            const real amplitude = c[shapelets_amplitudes_at(order) + shapelets_index(a, b)];
            row += amplitude * along_y.now;
            row_lowered += amplitude * hermite_lowered(c, b, along_y);
            along_y = hermite_next(c, b, w.y, along_y);
        }
        light += along_x.now * row;
        *slope = pair_add(*slope, pair_of(hermite_lowered(c, a, along_x) * row, along_x.now * row_lowered));
        along_x = hermite_next(c, a, w.x, along_x);
    }
    *slope = pair_subtract(*slope, pair_scale(light, w));
    return light;
}

CRUX_INLINE lanes shapelets_value(int stages, LENS_CONSTANTS c, struct pair w, const lanes *memo) {
    (void)stages, (void)memo;
    struct pair unused;
    return shapelets_sum(c, w, &unused);
}

CRUX_INLINE struct pair shapelets_adjoint(LENS_CONSTANTS c, struct pair w, const lanes *memo, lanes g, lanes *sum) {
    (void)memo;
    struct pair slope;
    shapelets_sum(c, w, &slope);
    sum[SMOOTH_SUM_STRETCH] += g * pair_dot(slope, w);
    return pair_scale(g, slope);
}

CRUX_INLINE double shapelets_finish(const double *p, double amplitude, const double *sum, double *d) {
    d[SLOT_RADIUS] = -amplitude * sum[SMOOTH_SUM_STRETCH] / p[SLOT_RADIUS];
    return 0;
}

#endif
