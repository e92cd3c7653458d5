/* SPDX-License-Identifier: BSD-3-Clause */
/* The masses that perturb a lens: SHEAR and CONVERGENCE, and MULTIPOLE. */
#ifndef CRUX_CODELETS_LENS_PROFILES_EXTERNAL_H
#define CRUX_CODELETS_LENS_PROFILES_EXTERNAL_H

#include "codelets/lens/profiles/frame.h"

/* ---- alpha = kappa z + (gamma1 + i gamma2) conj z, which is a frame and nothing more ---- */

enum { SLOT_CONVERGENCE = SLOT_STRENGTH, SLOT_GAMMA1 = SLOT_RADIUS, SLOT_GAMMA2 = SLOT_SLOPE };

CRUX_INLINE int affine_prepare(const double *p, CRUX_GLOBAL real *c) {
    frame_prepare(p, 1, 1, c);
    c[AT_FRAME_XX] = (real)(p[SLOT_CONVERGENCE] + p[SLOT_GAMMA1]);
    c[AT_FRAME_XY] = (real)p[SLOT_GAMMA2];
    c[AT_FRAME_YY] = (real)(p[SLOT_CONVERGENCE] - p[SLOT_GAMMA1]);
    return 1;
}

CRUX_INLINE struct pair affine_value(int stages, LENS_CONSTANTS c, struct pair w, const lanes *memo) {
    (void)stages, (void)c, (void)memo;
    return w;
}

CRUX_INLINE struct pair affine_adjoint(LENS_CONSTANTS c, struct pair w, const lanes *memo, struct pair g,
                                       const lanes *sum) {
    (void)c, (void)w, (void)memo, (void)sum;
    return g;
}

CRUX_INLINE double affine_finish(const double *p, double amplitude, const double *sum, double *d) {
    (void)p, (void)amplitude;
    d[SLOT_CONVERGENCE] = sum[SUM_FRAME_XX] + sum[SUM_FRAME_YY];
    d[SLOT_GAMMA1] = sum[SUM_FRAME_XX] - sum[SUM_FRAME_YY];
    d[SLOT_GAMMA2] = sum[SUM_FRAME_XY];
    return 0;
}

/* ---- alpha = a_m / (1 - m^2) e (cos d - i m sin d), with e = w / |w| and exp(i d) = (e exp(-i phi_m))^m ---- */

enum { SLOT_PHI = SLOT_RADIUS };
enum { MULTIPOLE_COS = AT_OWN, MULTIPOLE_SIN };
enum { MULTIPOLE_INVERSE, MULTIPOLE_COS_D, MULTIPOLE_SIN_D };
enum { MULTIPOLE_SUM = SUM_OWN, MULTIPOLE_SUM_PHI };

CRUX_INLINE int multipole_prepare(const double *p, CRUX_GLOBAL real *c) {
    frame_prepare(p, 1, p[SLOT_STRENGTH] / (1 - p[SLOT_SLOPE] * p[SLOT_SLOPE]), c);
    c[AT_TERMS] = (real)p[SLOT_SLOPE];
    c[MULTIPOLE_COS] = (real)crux_cospi(p[SLOT_PHI] / LENS_PI);
    c[MULTIPOLE_SIN] = (real)crux_sinpi(p[SLOT_PHI] / LENS_PI);
    return 1;
}

CRUX_INLINE struct pair multipole_value(int stages, LENS_CONSTANTS c, struct pair w, lanes *memo) {
    (void)stages;
    const lanes r2 = pair_dot(w, w), inverse = off_centre(r2, 1 / lanes_sqrt(r2));
    const struct pair e = pair_scale(inverse, w);
    const struct pair turn = pair_back(e, pair_of(lanes_of(c[MULTIPOLE_COS]), lanes_of(c[MULTIPOLE_SIN])));
    struct pair power = turn;
    for (int k = (int)c[AT_TERMS]; k > 1; k--) power = pair_times(power, turn);
    memo[MULTIPOLE_INVERSE] = inverse;
    memo[MULTIPOLE_COS_D] = power.x;
    memo[MULTIPOLE_SIN_D] = power.y;
    return pair_times(e, pair_of(power.x, -c[AT_TERMS] * power.y));
}

CRUX_INLINE struct pair multipole_adjoint(LENS_CONSTANTS c, struct pair w, const lanes *memo, struct pair g,
                                          lanes *sum) {
    const real m = c[AT_TERMS];
    const lanes cos_d = memo[MULTIPOLE_COS_D], sin_d = memo[MULTIPOLE_SIN_D];
    const struct pair e = pair_scale(memo[MULTIPOLE_INVERSE], w), polar = pair_back(g, e);
    sum[MULTIPOLE_SUM] += polar.x * cos_d - m * polar.y * sin_d;
    sum[MULTIPOLE_SUM_PHI] += polar.x * sin_d + m * polar.y * cos_d;
    return pair_scale((1 - m * m) * polar.y * cos_d * memo[MULTIPOLE_INVERSE], pair_of(-e.y, e.x));
}

CRUX_INLINE double multipole_finish(const double *p, double amplitude, const double *sum, double *d) {
    d[SLOT_STRENGTH] = sum[MULTIPOLE_SUM] / (1 - p[SLOT_SLOPE] * p[SLOT_SLOPE]);
    d[SLOT_PHI] = amplitude * p[SLOT_SLOPE] * sum[MULTIPOLE_SUM_PHI];
    return 0;
}

#endif
