/* SPDX-License-Identifier: BSD-3-Clause */
/* Isothermal ellipsoids. One with a core s deflects by G(s) = y F(kappa y^2), where y = w / (sqrt(|w|^2 + s^2) + s).
 *
 *     NIE, SIE, SIS   alpha = theta m G(s)
 *     DPIE            alpha = theta m^2 r_cut / (r_cut - r_core) (G(m r_core) - G(m r_cut))
 *     PJAFFE          the round DPIE with theta = 2 sigma0 Ra
 *
 * By the addition theorem of atanh, that difference is again Y F(kappa Y^2), with Y = (y1 - y2) / (1 - kappa y1 y2). So
 * a DPIE sums one series, and |Y| <= |y1| lets it converge as fast. */
#ifndef CRUX_CODELETS_LENS_PROFILES_CORED_H
#define CRUX_CODELETS_LENS_PROFILES_CORED_H

#include "codelets/lens/profiles/series.h"

/* Each for one core. A DPIE's second follows its first. */
enum { CORE_S = AT_OWN, CORE_S2, CORE_CONSTANTS = 2 };
enum { CORE_SUM = SUM_OWN, CORE_SUM_S, CORE_SUM_OUTER_S };

CRUX_INLINE void core_prepare(int core, double s, CRUX_GLOBAL real *c) {
    c[CORE_S + core * CORE_CONSTANTS] = (real)s;
    c[CORE_S2 + core * CORE_CONSTANTS] = (real)(s * s) + LENS_ON_CENTRE / 2;
}

/* Through y = w / (root + s) and dG/dy = 1 / (1 - u) to the cotangent of w. That of s is minus `shrink`. */
CRUX_INLINE struct pair core_back(struct pair w, lanes root, lanes inverse, struct pair u, struct pair g,
                                  lanes *shrink) {
    const struct pair rest = pair_of(1 - u.x, -u.y);
    const lanes scale = inverse / (root * pair_dot(rest, rest));
    *shrink = scale * pair_dot(pair_back(g, w), pair_of(rest.x, u.y));
    return pair_subtract(pair_scale(scale * root, pair_times(g, rest)), pair_scale(inverse * *shrink, w));
}

/* From the cotangent gf of F to that of kappa, with y^2 fixed: F' = (1 / (1 - u) - H) / 2. */
CRUX_INLINE struct pair core_kappa_back(struct pair y, const lanes *memo, struct pair gf) {
    const struct pair pole = series_back_through_pole(gf, memo_pair(memo, SERIES_U));
    return pair_back(pair_scale(lanes_of(CRUX_R(0.5)), pair_subtract(pole, pair_back(gf, series_h(memo)))),
                     pair_square(y));
}

CRUX_INLINE void core_add_kappa(struct pair gkappa, lanes *sum) {
    sum[SUM_KAPPA_X] += gkappa.x;
    sum[SUM_KAPPA_Y] += gkappa.y;
}

/* ---- One core ---- */

enum { CORED_ROOT = SERIES_MEMOS, CORED_INVERSE };

CRUX_INLINE int cored_prepare(const double *p, CRUX_GLOBAL real *c) {
    frame_prepare(p, 1, p[SLOT_STRENGTH] * frame_m(p), c);
    series_prepare(p, 1, 0, c);
    core_prepare(0, p[SLOT_INNER_RADIUS], c);
    return 1;
}

CRUX_INLINE struct pair cored_value(int stages, LENS_CONSTANTS c, struct pair w, lanes *memo) {
    if (stages & 1) {
        const lanes root2 = pair_dot(w, w) + c[CORE_S2];
        memo[CORED_ROOT] = lanes_sqrt(root2);
        memo[CORED_INVERSE] = off_centre(root2, 1 / (memo[CORED_ROOT] + c[CORE_S]));
    }
    const struct pair y = pair_scale(memo[CORED_INVERSE], w);
    if (stages & 2) memo_keep(memo, SERIES_U, pair_times(series_kappa(c), pair_square(y)));
    return stages & 4 ? pair_times(y, series_whole(memo)) : w;
}

CRUX_INLINE struct pair cored_adjoint(LENS_CONSTANTS c, struct pair w, const lanes *memo, struct pair g, lanes *sum) {
    (void)c;
    const struct pair y = pair_scale(memo[CORED_INVERSE], w), gf = pair_back(g, y);
    lanes shrink;
    const struct pair gw = core_back(w, memo[CORED_ROOT], memo[CORED_INVERSE], memo_pair(memo, SERIES_U), g, &shrink);
    sum[CORE_SUM] += pair_dot(gf, series_whole(memo));
    sum[CORE_SUM_S] -= shrink;
    core_add_kappa(core_kappa_back(y, memo, gf), sum);
    return gw;
}

CRUX_INLINE double cored_finish(const double *p, double amplitude, const double *sum, double *d) {
    d[SLOT_STRENGTH] = frame_m(p) * sum[CORE_SUM];
    d[SLOT_INNER_RADIUS] = amplitude * sum[CORE_SUM_S];
    return amplitude * sum[CORE_SUM];
}

/* ---- The difference of two ---- */

enum {
    DPIE_ROOTS = SERIES_MEMOS,
    DPIE_W = DPIE_ROOTS + 2,
    DPIE_Q = DPIE_W + 2,
    DPIE_Y = DPIE_Q + 2
}; /* q = kappa w^2 */

/* A cut this far out changes nothing above rounding, and one much further would overflow. */
CRUX_INLINE double dpie_cut(const double *p) { return fmin(p[SLOT_RADIUS], CRUX_REAL_BITS == 64 ? 1e100 : 1e12); }

/* The amplitude over theta. */
CRUX_INLINE double dpie_weight(const double *p) {
    return (1 - frame_e2(p)) * dpie_cut(p) / (dpie_cut(p) - p[SLOT_INNER_RADIUS]);
}

CRUX_INLINE int dpie_prepare(const double *p, CRUX_GLOBAL real *c) {
    frame_prepare(p, 1, p[SLOT_STRENGTH] * dpie_weight(p), c);
    series_prepare(p, 1, 0, c);
    core_prepare(0, frame_m(p) * p[SLOT_INNER_RADIUS], c);
    core_prepare(1, frame_m(p) * dpie_cut(p), c);
    return p[SLOT_INNER_RADIUS] < dpie_cut(p);
}

/* y = w / this. */
CRUX_INLINE lanes dpie_divisor(LENS_CONSTANTS c, const lanes *memo, int core) {
    return memo[DPIE_ROOTS + core] + c[CORE_S + core * CORE_CONSTANTS];
}

/* `factor` z over d1 d2 - q, for the divisors d. Y is w (d2 - d1) over that. */
CRUX_INLINE struct pair dpie_over_denominator(LENS_CONSTANTS c, const lanes *memo, lanes factor, struct pair z) {
    const struct pair rest =
        pair_of(dpie_divisor(c, memo, 0) * dpie_divisor(c, memo, 1) - memo[DPIE_Q], memo[DPIE_Q + 1]);
    return pair_scale(factor / pair_dot(rest, rest), pair_times(z, rest));
}

CRUX_INLINE lanes dpie_off_centre(const lanes *memo, lanes value) {
    return LANES_IF(memo[DPIE_ROOTS] < LENS_ON_CENTRE_ROOT, lanes_of(0), value);
}

CRUX_INLINE struct pair dpie_value(int stages, LENS_CONSTANTS c, struct pair w, lanes *memo) {
    if (stages & 1) {
        memo[DPIE_ROOTS] = lanes_sqrt(pair_dot(w, w) + c[CORE_S2]);
        memo[DPIE_ROOTS + 1] = lanes_sqrt(pair_dot(w, w) + c[CORE_S2 + CORE_CONSTANTS]);
        memo_keep(memo, DPIE_W, w);
        memo_keep(memo, DPIE_Q, pair_times(series_kappa(c), pair_square(w)));
    }
    if (stages & 2) {
        const lanes gap = dpie_off_centre(memo, dpie_divisor(c, memo, 1) - dpie_divisor(c, memo, 0));
        const struct pair y = dpie_over_denominator(c, memo, gap, memo_pair(memo, DPIE_W));
        memo_keep(memo, DPIE_Y, y);
        memo_keep(memo, SERIES_U, pair_times(series_kappa(c), pair_square(y)));
    }
    return stages & 4 ? pair_times(memo_pair(memo, DPIE_Y), series_whole(memo)) : w;
}

CRUX_INLINE struct pair dpie_core_back(LENS_CONSTANTS c, const lanes *memo, int core, struct pair g, lanes *shrink) {
    const lanes inverse = dpie_off_centre(memo, 1 / dpie_divisor(c, memo, core));
    return core_back(memo_pair(memo, DPIE_W), memo[DPIE_ROOTS + core], inverse,
                     pair_scale(inverse * inverse, memo_pair(memo, DPIE_Q)), g, shrink);
}

/* The derivatives by w and by the cores need no series, and are taken core by core. */
CRUX_INLINE struct pair dpie_adjoint(LENS_CONSTANTS c, struct pair w, const lanes *memo, struct pair g, lanes *sum) {
    const struct pair y = memo_pair(memo, DPIE_Y), gf = pair_back(g, y);
    lanes inner, outer;
    const struct pair gw = pair_subtract(dpie_core_back(c, memo, 0, g, &inner), dpie_core_back(c, memo, 1, g, &outer));
    sum[CORE_SUM] += pair_dot(gf, series_whole(memo));
    sum[CORE_SUM_S] -= inner;
    sum[CORE_SUM_OUTER_S] += outer;
    const struct pair log_y_by_kappa =
        dpie_over_denominator(c, memo, dpie_off_centre(memo, lanes_of(1)), pair_square(w));
    const struct pair by_log_y = series_back_through_pole(gf, memo_pair(memo, SERIES_U));
    core_add_kappa(pair_add(core_kappa_back(y, memo, gf), pair_back(by_log_y, log_y_by_kappa)), sum);
    return gw;
}

CRUX_INLINE double dpie_finish(const double *p, double amplitude, const double *sum, double *d) {
    const double core = p[SLOT_INNER_RADIUS], cut = dpie_cut(p), along = amplitude * sum[CORE_SUM];
    const double by_core = amplitude * frame_m(p) * sum[CORE_SUM_S];
    const double by_cut = amplitude * frame_m(p) * sum[CORE_SUM_OUTER_S];
    d[SLOT_STRENGTH] = dpie_weight(p) * sum[CORE_SUM];
    d[SLOT_INNER_RADIUS] = by_core + along / (cut - core);
    d[SLOT_RADIUS] = by_cut - along * core / (cut * (cut - core));
    return 2 * along + by_core * core + by_cut * cut;
}

CRUX_INLINE int pjaffe_prepare(const double *p, CRUX_GLOBAL real *c) {
    const int valid = dpie_prepare(p, c);
    c[AT_AMPLITUDE] = (real)(2 * p[SLOT_STRENGTH] * p[SLOT_INNER_RADIUS] * dpie_weight(p));
    return valid;
}

CRUX_INLINE double pjaffe_finish(const double *p, double amplitude, const double *sum, double *d) {
    dpie_finish(p, amplitude, sum, d);
    d[SLOT_INNER_RADIUS] += 2 * p[SLOT_STRENGTH] * d[SLOT_STRENGTH];
    d[SLOT_STRENGTH] *= 2 * p[SLOT_INNER_RADIUS];
    return 0;
}

#endif
