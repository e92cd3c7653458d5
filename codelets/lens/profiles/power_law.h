/* SPDX-License-Identifier: BSD-3-Clause */
/* EPL, and POINT_MASS as its round case with gamma = 3:  alpha = m theta^t |w|^-t w F(kappa w^2 / |w|^2). */
#ifndef CRUX_CODELETS_LENS_PROFILES_POWER_LAW_H
#define CRUX_CODELETS_LENS_PROFILES_POWER_LAW_H

#include "codelets/lens/profiles/series.h"

enum { POWER_LAW_HALF_T = AT_OWN, POWER_LAW_E2 };
enum { POWER_LAW_LOG, POWER_LAW_FACTOR, POWER_LAW_HX, POWER_LAW_HY };
enum { POWER_LAW_SUM = SUM_OWN, POWER_LAW_SUM_LOG, POWER_LAW_SUM_SLOPE };

CRUX_INLINE int power_law_prepare(const double *p, CRUX_GLOBAL real *c) {
    const double t = p[SLOT_SLOPE] - 1;
    frame_prepare(p, 1, frame_m(p) * pow(p[SLOT_STRENGTH], t), c);
    series_prepare(p, t, 1, c);
    c[POWER_LAW_HALF_T] = (real)(t / 2);
    c[POWER_LAW_E2] = (real)frame_e2(p);
    return 1;
}

CRUX_INLINE struct pair power_law_value(int stages, LENS_CONSTANTS c, struct pair w, lanes *memo) {
    const lanes r2 = pair_dot(w, w), safe = lanes_at_least(r2, LENS_ON_CENTRE);
    if (stages & 1) memo[POWER_LAW_LOG] = lanes_log2(safe);
    if (stages & 2) memo[POWER_LAW_FACTOR] = off_centre(r2, lanes_exp2(-c[POWER_LAW_HALF_T] * memo[POWER_LAW_LOG]));
    if (!(stages & 4)) return w;
    const struct pair u = pair_scale(1 / safe, pair_times(series_kappa(c), pair_square(w)));
    const struct pair h = series_sum(c, SERIES_VALUE, u, lanes_of(c[POWER_LAW_E2]));
    memo[POWER_LAW_HX] = h.x;
    memo[POWER_LAW_HY] = h.y;
    return pair_times(pair_scale(memo[POWER_LAW_FACTOR], w), series_whole(u, h));
}

CRUX_INLINE struct pair power_law_adjoint(LENS_CONSTANTS c, struct pair w, const lanes *memo, struct pair g,
                                          lanes *sum) {
    const real half_t = c[POWER_LAW_HALF_T];
    const lanes inverse = 1 / lanes_at_least(pair_dot(w, w), LENS_ON_CENTRE);
    const struct pair turn = pair_scale(inverse, pair_square(w)), u = pair_times(series_kappa(c), turn);
    const struct pair h = pair_of(memo[POWER_LAW_HX], memo[POWER_LAW_HY]), f = series_whole(u, h);
    g = pair_scale(memo[POWER_LAW_FACTOR], g);
    const struct pair gf = pair_back(g, w);
    const lanes along = pair_dot(gf, f);
    sum[POWER_LAW_SUM] += along;
    sum[POWER_LAW_SUM_LOG] += along * memo[POWER_LAW_LOG];
    sum[POWER_LAW_SUM_SLOPE] += pair_dot(pair_back(gf, u), series_sum(c, SERIES_SLOPE, u, lanes_of(c[POWER_LAW_E2])));

    const struct pair rise = pair_of(half_t * (f.x + h.x) - h.x, half_t * (f.y + h.y) - h.y); /* (1 - u) F' */
    const struct pair gu = series_back_through_pole(pair_back(gf, rise), u);
    sum[SUM_KAPPA_X] += pair_dot(turn, gu);
    sum[SUM_KAPPA_Y] += pair_across(turn, gu);
    /* The factor depends on the length of w, and u on its angle. */
    const struct pair polar = pair_scale(inverse + inverse, pair_of(-half_t * along, pair_across(u, gu)));
    return pair_add(pair_back(g, f), pair_times(polar, w));
}

CRUX_INLINE double power_law_finish(const double *p, double amplitude, const double *sum, double *d) {
    const double theta = p[SLOT_STRENGTH], along = amplitude * sum[POWER_LAW_SUM];
    d[SLOT_STRENGTH] = (p[SLOT_SLOPE] - 1) * along / theta;
    d[SLOT_SLOPE] = along * log(theta) + amplitude * (sum[POWER_LAW_SUM_SLOPE] - LENS_LN2 / 2 * sum[POWER_LAW_SUM_LOG]);
    return along;
}

#endif
