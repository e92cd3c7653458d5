/* SPDX-License-Identifier: BSD-3-Clause */
/* The marginal densities of a posterior, for its corner plot and its traces. */
#ifndef CRUX_COMMON_PLOT_MARGINAL_H
#define CRUX_COMMON_PLOT_MARGINAL_H

#include "apps/common/plot_contour.h"
#include "apps/common/plot_fit.h"

#include <stdbool.h>

enum { CRUX_NAME_TEXT = 256 };

/** The draw of a chain; `draws` may be packed. */
double crux_draw_at(const crux_draws *draws, int64_t chain, int64_t draw, int64_t parameter);
/** "name (unit)". Returns `text`. */
const char *crux_name_with_unit(char text[CRUX_NAME_TEXT], const crux_posterior_view *posterior, int64_t parameter);
/** The median, with the distances to q84 and q16 as scripts, to two digits of the smaller. Returns `text`. */
const char *crux_median_with_errors(char text[CRUX_NAME_TEXT], const crux_diagnostics *diagnostics);

/** One parameter's draws, thinned if they are very many. */
typedef struct crux_marginal {
    double low, high; /**< What is worth showing: all but the far tails. */
    bool constant;    /**< Over that range. */
    double ess;
    bool wall[2]; /**< Whether the draws crowd against the low and the high end, as at the edge of a prior. */
    int64_t count;
    double *place; /**< Of each draw: 0 at `low`, 1 at `high`. For free(). */
} crux_marginal;

crux_status crux_marginal_create(crux_marginal *marginal, const crux_posterior_view *posterior, int64_t parameter);
/** Counts the draws into `bins` equal parts of the range, and scales the fullest to 1. */
void crux_marginal_histogram(const crux_marginal *marginal, int bins, double *heights);

/** Adds to rings[i] the contour of the joint density that holds shares[i] of the draws. */
crux_status crux_credible_regions(const crux_marginal *x, const crux_marginal *y, int count, const double *shares,
                                  crux_curves *rings);

#endif
