/* SPDX-License-Identifier: BSD-3-Clause */
/* NFW (Bartelmann 1996) and TNFW (Baltz, Marshall and Oguri 2009):  alpha = alpha_Rs / (1 - ln 2) w g(x) / x^2, with
 * w = z / Rs and x = |w|, kept above a floor. The usual forms of g cancel at small x; these do not. */
#ifndef CRUX_CODELETS_LENS_PROFILES_HALO_H
#define CRUX_CODELETS_LENS_PROFILES_HALO_H

#include "codelets/lens/profiles/frame.h"

enum { HALO_TAU = AT_OWN };
enum { HALO_RATIO, HALO_BY_X2, HALO_BY_TAU }; /* g / x^2, and its derivatives. */
enum { HALO_SUM = SUM_OWN, HALO_SUM_STRETCH, HALO_SUM_TAU };

#define NFW_FLOOR2 CRUX_R(1e-12)
#define TNFW_FLOOR2 CRUX_R(1e-6)

CRUX_INLINE int halo_prepare(const double *p, CRUX_GLOBAL real *c) {
    frame_prepare(p, p[SLOT_RADIUS], p[SLOT_STRENGTH] / (1 - LENS_LN2), c);
    c[HALO_TAU] = (real)(p[SLOT_INNER_RADIUS] / p[SLOT_RADIUS]);
    return 1;
}

/* F = atanh(sqrt y) / sqrt y for y = 1 - x^2 of either sign; H = (F - 1) / y; and NFW's g, whose derivative is x H. */
struct halo_parts {
    lanes f, h, g;
};

/* Halving the angle gives F(x) = k F(sqrt(k x)), with k = 2 / (1 + x). Six turns bring any x from the floor up to
 * |y| <= 0.05, where a short series ends the work. No term is negative, and there is no case to tell apart. */
CRUX_INLINE struct halo_parts halo_parts_at(lanes x) {
    lanes near = x, product = lanes_of(1), weight = lanes_of(1), h = lanes_of(0);
    for (int turn = 0; turn < 6; turn++) {
        const lanes k = 2 / (1 + near);
        product *= k;
        weight *= CRUX_R(0.25) * k * k;
        h += weight;
        weight *= k;
        near = lanes_sqrt(k * near);
    }
    const lanes y = (1 - near) * (1 + near);
    lanes tail = lanes_of(0);
    for (int n = CRUX_REAL_BITS == 64 ? 12 : 5; n > 0; n--) tail = tail * y + 1 / (real)(2 * n + 1);
    struct halo_parts parts;
    parts.f = product * (1 + y * tail);
    parts.h = h + weight * tail;
    const lanes small = lanes_at_most(x, CRUX_R(0.5)), sag = small * small / (1 + lanes_sqrt(1 - small * small));
    parts.g = LANES_IF(x < CRUX_R(0.5), sag * parts.f + lanes_log1p(CRUX_R(-0.5) * sag),
                       parts.f + (real)LENS_LN2 * (lanes_log2(x) - 1));
    return parts;
}

/* `rise` is g' / x. */
CRUX_INLINE struct pair halo_value(struct pair w, real floor2, lanes g, lanes rise, lanes *memo) {
    const lanes r2 = pair_dot(w, w), inverse = 1 / lanes_at_least(r2, floor2);
    memo[HALO_RATIO] = g * inverse;
    memo[HALO_BY_X2] = LANES_IF(r2 < floor2, lanes_of(0), (CRUX_R(0.5) * rise - memo[HALO_RATIO]) * inverse);
    return pair_scale(memo[HALO_RATIO], w);
}

CRUX_INLINE struct pair nfw_value(int stages, LENS_CONSTANTS c, struct pair w, lanes *memo) {
    (void)stages, (void)c;
    const struct halo_parts parts = halo_parts_at(lanes_sqrt(lanes_at_least(pair_dot(w, w), NFW_FLOOR2)));
    return halo_value(w, NFW_FLOOR2, parts.g, parts.h, memo);
}

CRUX_INLINE struct pair nfw_adjoint(LENS_CONSTANTS c, struct pair w, const lanes *memo, struct pair g, lanes *sum) {
    (void)c;
    const lanes along = pair_dot(g, w);
    const struct pair gw = pair_add(pair_scale(memo[HALO_RATIO], g), pair_scale(2 * along * memo[HALO_BY_X2], w));
    sum[HALO_SUM] += along * memo[HALO_RATIO];
    sum[HALO_SUM_STRETCH] += pair_dot(gw, w);
    return gw;
}

/* With h^2 = tau^2 + x^2, delta = h - tau and L = ln((tau + h) / x):
 *     g = tau^2 / (tau^2 + 1)^2 ((tau^2 - 1) Q + 2 x^2 F - pi delta),   Q = g_NFW - ln(1 + delta / 2 tau) - delta L /
 * tau. */
CRUX_INLINE struct pair tnfw_value(int stages, LENS_CONSTANTS c, struct pair w, lanes *memo) {
    (void)stages;
    const real tau = c[HALO_TAU], tau2 = tau * tau, pi = (real)LENS_PI, front = tau2 / (tau2 + 1) / (tau2 + 1);
    const lanes x2 = lanes_at_least(pair_dot(w, w), TNFW_FLOOR2), x = lanes_sqrt(x2), h = lanes_sqrt(tau2 + x2);
    const struct halo_parts nfw = halo_parts_at(x);
    const lanes delta = x2 / (h + tau), l = (real)LENS_LN2 * lanes_log2((tau + h) / x) / tau;
    const lanes q = nfw.g - lanes_log1p(delta / (2 * tau)) - delta * l;
    const lanes g = front * ((tau2 - 1) * q + 2 * x2 * nfw.f - pi * delta);
    const lanes rise = front * ((tau2 - 1) * (nfw.h - l / h) + 2 * (2 * nfw.f + x2 * nfw.h - 1) - pi / h);
    const lanes inside = 2 * tau * q + (tau2 - 1) * delta * l * (1 / h + 1 / tau) + pi * delta / h;
    memo[HALO_BY_TAU] = (front * inside + g * (2 * (1 - tau2) / (tau * (tau2 + 1)))) / x2;
    return halo_value(w, TNFW_FLOOR2, g, rise, memo);
}

CRUX_INLINE struct pair tnfw_adjoint(LENS_CONSTANTS c, struct pair w, const lanes *memo, struct pair g, lanes *sum) {
    sum[HALO_SUM_TAU] += pair_dot(g, w) * memo[HALO_BY_TAU];
    return nfw_adjoint(c, w, memo, g, sum);
}

CRUX_INLINE double halo_finish(const double *p, double amplitude, const double *sum, double *d) {
    const double rs = p[SLOT_RADIUS];
    d[SLOT_STRENGTH] = sum[HALO_SUM] / (1 - LENS_LN2);
    d[SLOT_INNER_RADIUS] = amplitude * sum[HALO_SUM_TAU] / rs;
    d[SLOT_RADIUS] = -(amplitude * sum[HALO_SUM_STRETCH] + d[SLOT_INNER_RADIUS] * p[SLOT_INNER_RADIUS]) / rs;
    return 0;
}

#endif
