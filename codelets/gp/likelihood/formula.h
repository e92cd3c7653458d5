/* SPDX-License-Identifier: BSD-3-Clause */
/* From a point to the numbers of its covariance, and from the gradient by those back to the point.
 *
 * The mean needs no coefficients. With A = L L^T, what Gram-Schmidt leaves of the last column of L^-1 [H y] is
 * r = L^-1 e; so e^T alpha = |r|^2 and alpha = L^-T r. */
#ifndef CRUX_CODELETS_GP_LIKELIHOOD_FORMULA_H
#define CRUX_CODELETS_GP_LIKELIHOOD_FORMULA_H

#include "codelets/gp/likelihood/layout.h"

#include <crux/device/maths.h>

CRUX_INLINE void gp_apply_links(int64_t links, CRUX_GLOBAL const double *link, CRUX_GLOBAL const double *point,
                                CRUX_GLOBAL double *numbers) {
    for (int64_t k = 0; k < links; k++, link += GP_LINK_FIELDS)
        numbers[(int64_t)link[GP_LINK_NUMBER]] *= point[(int64_t)link[GP_LINK_PARAMETER]] / link[GP_LINK_REFERENCE];
}

/* ln L_ii, where `first` is L_00. A pivot that is rounding alone counts as no factor, and gives a NaN. */
CRUX_INLINE double gp_log_pivot(double pivot, double first) { return pivot > 1e-7 * first ? crux_log(pivot) : NAN; }

CRUX_INLINE double gp_log_likelihood(int64_t rows, double misfit, double log_pivots, double offset) {
    return offset - 0.5 * misfit - log_pivots - 0.91893853320467274 * (double)rows; /* ln sqrt(2 pi) */
}

/* Writes the gradient by the point, and returns the log density: `value`, or -infinity outside the domain. The last of
 * the `slots` sums is by the noise itself, and the others by logarithms. */
CRUX_INLINE double gp_conclude(double value, int64_t links, CRUX_GLOBAL const double *link, int64_t slots,
                               CRUX_GLOBAL const double *sums, double noise, int64_t dimension,
                               CRUX_GLOBAL const double *point, CRUX_GLOBAL double *gradient) {
    int inside = value - value == 0;
    for (int64_t i = 0; i < dimension; i++) gradient[i] = 0;
    for (int64_t k = 0; inside && k < links; k++, link += GP_LINK_FIELDS) {
        const int64_t slot = (int64_t)link[GP_LINK_SLOT], i = (int64_t)link[GP_LINK_PARAMETER];
        gradient[i] += sums[slot] * (slot == slots - 1 ? noise : 1) / point[i];
    }
    for (int64_t i = 0; i < dimension; i++) inside = inside && point[i] > 0 && gradient[i] - gradient[i] == 0;
    for (int64_t i = 0; !inside && i < dimension; i++) gradient[i] = 0;
    return inside ? value : -INFINITY;
}

#endif
