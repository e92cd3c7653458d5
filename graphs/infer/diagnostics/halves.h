/* SPDX-License-Identifier: BSD-3-Clause */
/* R-hat and the effective sample size of a series that is stored as the halves of its chains. */
#ifndef CRUX_GRAPHS_INFER_DIAGNOSTICS_HALVES_H
#define CRUX_GRAPHS_INFER_DIAGNOSTICS_HALVES_H

#include <stdbool.h>
#include <stdint.h>

typedef struct crux_halves {
    int64_t count, length; /**< An even number of halves, of 2 or more draws. */
    double *x;             /**< [count, length], for the caller to fill. */
    double within, pooled; /**< The paper's W and var+. */

    int64_t padded; /**< The length of the Fourier transforms, and of each array below. */
    double *re, *im, *power, *cosine, *sine;
    bool has_twiddles;
} crux_halves;

/** False, with the message, if memory ran out. */
bool crux_halves_allocate(crux_halves *halves, int64_t count, int64_t length);
void crux_halves_free(crux_halves *halves);

/** Takes each half's mean off it, and sets the variances. The two functions below follow this one. */
void crux_halves_center(crux_halves *halves);
double crux_halves_rhat(const crux_halves *halves);
double crux_halves_ess(crux_halves *halves);

#endif
