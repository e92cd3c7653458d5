/* SPDX-License-Identifier: BSD-3-Clause */
/* R-hat and the effective sample size of a series that is stored as the halves of its chains. Its values are at most of
 * the order of 1, and its mean is not far from 0 unless they are whole numbers. */
#ifndef CRUX_GRAPHS_INFER_DIAGNOSTICS_HALVES_H
#define CRUX_GRAPHS_INFER_DIAGNOSTICS_HALVES_H

#include "graphs/infer/diagnostics/pool.h"

typedef struct crux_halves {
    const crux_pool *pool;
    int64_t count, length; /**< This rank's halves, two a chain, of 2 or more draws. */
    double *x;             /**< [count, length], for the caller to fill. */
    double within, pooled; /**< The paper's W and var+. */

    int64_t padded; /**< The length of the Fourier transforms, and of each array below. */
    double *re, *im, *cosine, *sine;
    double *lags; /**< The mean autocovariances, with room for their sums. */
    bool has_twiddles;
} crux_halves;

/** False, with the message, if memory ran out. */
bool crux_halves_allocate(crux_halves *halves, const crux_pool *pool, int64_t length);
void crux_halves_free(crux_halves *halves);

/** Collective. Takes each half's mean off it, and sets the variances. The two functions below follow this one. */
void crux_halves_center(crux_halves *halves);
double crux_halves_rhat(const crux_halves *halves);
/** Collective. */
double crux_halves_ess(crux_halves *halves);

#endif
