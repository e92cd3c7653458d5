/* SPDX-License-Identifier: BSD-3-Clause */
/* Isothermal ellipsoids. One with a core s deflects by G(s) = y F(kappa y^2), where y = w / (sqrt(|w|^2 + s^2) + s).
 *
 *     NIE, SIE, SIS   alpha = theta m G(s)
 *     DPIE            alpha = theta m^2 r_cut / (r_cut - r_core) (G(m r_core) - G(m r_cut))
 *     PJAFFE          the round DPIE with theta = 2 sigma0 Ra */
#ifndef CRUX_CODELETS_LENS_PROFILES_CORED_H
#define CRUX_CODELETS_LENS_PROFILES_CORED_H

#include "codelets/lens/profiles/series.h"

/* Each for one core. A DPIE's second follows its first. */
enum { CORE_S = AT_OWN, CORE_S2, CORE_CONSTANTS = 2 };
enum { CORE_ROOT = SERIES_MEMOS, CORE_INVERSE, CORE_MEMOS };
enum { CORE_SUM = SUM_OWN, CORE_SUM_S, CORE_SUM_OUTER_S };

CRUX_INLINE void core_prepare(int core, double s, CRUX_GLOBAL real *c) {
    c[CORE_S + core * CORE_CONSTANTS] = (real)s;
    c[CORE_S2 + core * CORE_CONSTANTS] = (real)(s * s) + LENS_ON_CENTRE / 2;
}

CRUX_INLINE struct pair core_value(int stages, int core, LENS_CONSTANTS c, struct pair w, lanes *memo) {
    memo += core ? CORE_MEMOS : 0;
    if (stages & 1) {
        const lanes root2 = pair_dot(w, w) + c[CORE_S2 + core * CORE_CONSTANTS];
        memo[CORE_ROOT] = lanes_sqrt(root2);
        memo[CORE_INVERSE] = off_centre(root2, 1 / (memo[CORE_ROOT] + c[CORE_S + core * CORE_CONSTANTS]));
    }
    if (stages & 2)
        memo_keep(memo, SERIES_U,
                  pair_scale(memo[CORE_INVERSE] * memo[CORE_INVERSE], pair_times(series_kappa(c), pair_square(w))));
    if (!(stages & 4)) return w;
    return pair_times(pair_scale(memo[CORE_INVERSE], w),
                      series_whole(memo_pair(memo, SERIES_U), memo_pair(memo, SERIES_H)));
}

/* dG/dy = 1 / (1 - u), and dG/dkappa = y^3 F' = y^3 (1 / (1 - u) - H) / 2. */
CRUX_INLINE struct pair core_adjoint(int core, struct pair w, const lanes *memo, struct pair g, lanes *sum) {
    memo += core ? CORE_MEMOS : 0;
    const lanes inverse = memo[CORE_INVERSE], inverse2 = inverse * inverse;
    const struct pair w2 = pair_square(w), u = memo_pair(memo, SERIES_U);
    const struct pair h = memo_pair(memo, SERIES_H);
    const struct pair gw = pair_scale(inverse, pair_back(g, w)); /* g conj(y) */
    sum[CORE_SUM] += pair_dot(gw, series_whole(u, h));

    const struct pair pole = series_back_through_pole(gw, u);
    const struct pair gkappa = pair_scale(CRUX_R(0.5) * inverse2, pair_subtract(pole, pair_back(gw, h)));
    sum[SUM_KAPPA_X] += pair_dot(w2, gkappa);
    sum[SUM_KAPPA_Y] += pair_across(w2, gkappa);
    const lanes shrink = pole.x / memo[CORE_ROOT];
    sum[CORE_SUM_S + core] -= shrink;
    return pair_scale(inverse, pair_subtract(series_back_through_pole(g, u), pair_scale(shrink, w)));
}

/* ---- One core ---- */

CRUX_INLINE int cored_prepare(const double *p, CRUX_GLOBAL real *c) {
    frame_prepare(p, 1, p[SLOT_STRENGTH] * frame_m(p), c);
    series_prepare(p, 1, 0, c);
    core_prepare(0, p[SLOT_INNER_RADIUS], c);
    return 1;
}

CRUX_INLINE struct pair cored_value(int stages, LENS_CONSTANTS c, struct pair w, lanes *memo) {
    return core_value(stages, 0, c, w, memo);
}

CRUX_INLINE struct pair cored_adjoint(LENS_CONSTANTS c, struct pair w, const lanes *memo, struct pair g, lanes *sum) {
    (void)c;
    return core_adjoint(0, w, memo, g, sum);
}

CRUX_INLINE double cored_finish(const double *p, double amplitude, const double *sum, double *d) {
    d[SLOT_STRENGTH] = frame_m(p) * sum[CORE_SUM];
    d[SLOT_INNER_RADIUS] = amplitude * sum[CORE_SUM_S];
    return amplitude * sum[CORE_SUM];
}

/* ---- The difference of two ---- */

/* The amplitude over theta. */
CRUX_INLINE double dpie_weight(const double *p) {
    return (1 - frame_e2(p)) * p[SLOT_RADIUS] / (p[SLOT_RADIUS] - p[SLOT_INNER_RADIUS]);
}

CRUX_INLINE int dpie_prepare(const double *p, CRUX_GLOBAL real *c) {
    frame_prepare(p, 1, p[SLOT_STRENGTH] * dpie_weight(p), c);
    series_prepare(p, 1, 0, c);
    core_prepare(0, frame_m(p) * p[SLOT_INNER_RADIUS], c);
    core_prepare(1, frame_m(p) * p[SLOT_RADIUS], c);
    return p[SLOT_INNER_RADIUS] < p[SLOT_RADIUS];
}

CRUX_INLINE struct pair dpie_value(int stages, LENS_CONSTANTS c, struct pair w, lanes *memo) {
    const struct pair inner = core_value(stages, 0, c, w, memo);
    return pair_subtract(inner, core_value(stages, 1, c, w, memo));
}

CRUX_INLINE struct pair dpie_adjoint(LENS_CONSTANTS c, struct pair w, const lanes *memo, struct pair g, lanes *sum) {
    (void)c;
    const struct pair inner = core_adjoint(0, w, memo, g, sum);
    return pair_add(inner, core_adjoint(1, w, memo, pair_of(-g.x, -g.y), sum));
}

CRUX_INLINE double dpie_finish(const double *p, double amplitude, const double *sum, double *d) {
    const double core = p[SLOT_INNER_RADIUS], cut = p[SLOT_RADIUS], along = amplitude * sum[CORE_SUM];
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
