/* SPDX-License-Identifier: BSD-3-Clause */
/* The scalar recurrences of one column: conjugate gradients, and the Lanczos quadrature that they imply.
 *
 * CG's coefficients give the Lanczos matrix T, with T_jj = 1/a_j + b_{j-1}/a_{j-1} and T_{j,j+1} = sqrt(b_j)/a_j. As
 *
 *     (log T)_11 = integral over t > 0 of 1/(1 + t) - ((T + t)^-1)_11,
 *
 * no eigenvalues are needed. Row j of T adds c_j / d_j to ((T + t)^-1)_11, where d_j = 1/a_j + s_j is the pivot of
 * T + t, and c and s follow from those of the row before without a subtraction (the stationary qd transform). The
 * trapezoidal rule in ln t has the error exp(-2 pi^2 / spacing), and its shifts span 20 decades each way from T_11. */
#ifndef CRUX_CODELETS_CG_SCALARS_FORMULA_H
#define CRUX_CODELETS_CG_SCALARS_FORMULA_H

#include <crux/device/cg_layout.h>
#include <crux/device/maths.h>

#define SHIFT_SPACING 0.75

CRUX_INLINE int cg_is_positive(double x) { return x > 0 && x < 1e300; }

/* Whether the column takes a step that its quadrature must follow. */
CRUX_INLINE int cg_probe_steps(CRUX_GLOBAL const double *state, double pq) {
    return state[CRUX_CG_REASON] == CRUX_CG_RUNNING && state[CRUX_CG_IS_PROBE] != 0 && cg_is_positive(pq);
}

/* Takes one shift to the new row, and returns its share of the fall of (log T)_11. The state is still the old one. */
CRUX_INLINE double cg_shift_step(CRUX_GLOBAL const double *state, double pq, CRUX_GLOBAL double *quadrature,
                                 int shift) {
    CRUX_GLOBAL double *s = quadrature + shift, *c = s + CRUX_CG_SHIFTS;
    const double a = state[CRUX_CG_RZ] / pq, step = crux_exp(SHIFT_SPACING * (shift - 0.5 * CRUX_CG_SHIFTS));
    if (state[CRUX_CG_STEPS] == 0) {
        *s = step / a;
        *c = 1;
        return 0;
    }
    const double t = step / state[CRUX_CG_FIRST_A], over_pivot = 1 / (1 + state[CRUX_CG_A] * *s);
    *c *= state[CRUX_CG_B] * over_pivot * over_pivot;
    *s = t + state[CRUX_CG_B] * *s * over_pivot;
    return SHIFT_SPACING * t * *c * a / (1 + a * *s);
}

/* `fall` is the sum of those shares. */
CRUX_INLINE void cg_step(CRUX_GLOBAL double *state, double pq, CRUX_GLOBAL double *quadrature, double fall) {
    if (state[CRUX_CG_REASON] != CRUX_CG_RUNNING) return;
    if (!cg_is_positive(pq)) {
        state[CRUX_CG_REASON] = CRUX_CG_BROKE_DOWN;
        return;
    }
    const int64_t steps = (int64_t)state[CRUX_CG_STEPS];
    const double a = state[CRUX_CG_A] = state[CRUX_CG_RZ] / pq;
    state[CRUX_CG_STEPS] += 1;
    if (state[CRUX_CG_IS_PROBE] == 0) return;
    if (steps == 0) state[CRUX_CG_FIRST_A] = a;
    state[CRUX_CG_TERM] -= state[CRUX_CG_FIRST_RZ] * (steps == 0 ? crux_log(a) : fall);
    CRUX_GLOBAL double *past = quadrature + (int64_t)2 * CRUX_CG_SHIFTS + steps % CRUX_CG_SETTLING_ITERATIONS;
    if (steps >= CRUX_CG_SETTLING_ITERATIONS) state[CRUX_CG_CHANGE] = *past - state[CRUX_CG_TERM];
    *past = state[CRUX_CG_TERM];
}

CRUX_INLINE void cg_turn(CRUX_GLOBAL double *state, double rz, double rr) {
    if (state[CRUX_CG_REASON] != CRUX_CG_RUNNING) return;
    const double steps = state[CRUX_CG_STEPS];
    if (rr <= state[CRUX_CG_GOAL])
        state[CRUX_CG_REASON] = CRUX_CG_CONVERGED;
    else if (!cg_is_positive(rz))
        state[CRUX_CG_REASON] = CRUX_CG_BROKE_DOWN;
    else if (steps > CRUX_CG_SETTLING_ITERATIONS && state[CRUX_CG_CHANGE] < state[CRUX_CG_SETTLING])
        state[CRUX_CG_REASON] = CRUX_CG_SETTLED;
    if (steps == 0) state[CRUX_CG_FIRST_RZ] = rz;
    state[CRUX_CG_B] = steps == 0 ? 0 : rz / state[CRUX_CG_RZ];
    state[CRUX_CG_RZ] = rz;
    state[CRUX_CG_RR] = rr;
}

#endif
