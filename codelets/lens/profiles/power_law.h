/* SPDX-License-Identifier: BSD-3-Clause */
/* EPL, and POINT_MASS as its round case with gamma = 3:  alpha = m theta^t |w|^-t w F(kappa w^2 / |w|^2). */
#ifndef CRUX_CODELETS_LENS_PROFILES_POWER_LAW_H
#define CRUX_CODELETS_LENS_PROFILES_POWER_LAW_H

#include "codelets/lens/profiles/series.h"

enum { POWER_LAW_HALF_T = AT_OWN };
enum { POWER_LAW_LOG = SERIES_MEMOS, POWER_LAW_FACTOR };
enum { POWER_LAW_SUM = SUM_OWN, POWER_LAW_SUM_LOG, POWER_LAW_SUM_SLOPE };

CRUX_INLINE int power_law_prepare(const double *p, CRUX_GLOBAL real *c) {
    const double t = p[SLOT_SLOPE] - 1;
    frame_prepare(p, 1, frame_m(p) * pow(p[SLOT_STRENGTH], t), c);
    series_prepare(p, t, 1, c);
    c[POWER_LAW_HALF_T] = (real)(t / 2);
    return 1;
}

CRUX_INLINE struct pair power_law_value(int stages, LENS_CONSTANTS c, struct pair w, lanes *memo) {
    const lanes r2 = pair_dot(w, w), safe = lanes_at_least(r2, LENS_ON_CENTRE);
    if (stages & 1) memo[POWER_LAW_LOG] = lanes_log2(safe);
    if (stages & 2) memo[POWER_LAW_FACTOR] = off_centre(r2, lanes_exp2(-c[POWER_LAW_HALF_T] * memo[POWER_LAW_LOG]));
    if (stages & 4) memo_keep(memo, SERIES_U, pair_scale(1 / safe, pair_times(series_kappa(c), pair_square(w))));
    if (!(stages & 8)) return w;
    return pair_times(pair_scale(memo[POWER_LAW_FACTOR], w),
                      series_whole(memo_pair(memo, SERIES_U), memo_pair(memo, SERIES_H)));
}

/* The slope of the series has taken the place of u. */
CRUX_INLINE struct pair power_law_adjoint(LENS_CONSTANTS c, struct pair w, const lanes *memo, struct pair g,
                                          lanes *sum) {
    const real half_t = c[POWER_LAW_HALF_T];
    const lanes inverse = 1 / lanes_at_least(pair_dot(w, w), LENS_ON_CENTRE);
    const struct pair turn = pair_scale(inverse, pair_square(w)), u = pair_times(series_kappa(c), turn);
    const struct pair h = memo_pair(memo, SERIES_H), f = series_whole(u, h);
    g = pair_scale(memo[POWER_LAW_FACTOR], g);
    const struct pair gf = pair_back(g, w);
    const lanes along = pair_dot(gf, f);
    sum[POWER_LAW_SUM] += along;
    sum[POWER_LAW_SUM_LOG] += along * memo[POWER_LAW_LOG];
    sum[POWER_LAW_SUM_SLOPE] += pair_dot(pair_back(gf, u), memo_pair(memo, SERIES_U));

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
