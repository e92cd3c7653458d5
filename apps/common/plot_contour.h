/* SPDX-License-Identifier: BSD-3-Clause */
/* Contours of values on a grid, as curves for crux_plot_line() and crux_plot_area(). */
#ifndef CRUX_COMMON_PLOT_CONTOUR_H
#define CRUX_COMMON_PLOT_CONTOUR_H

#include <crux/status.h>
#include <stdint.h>

/** Curves one after another, each followed by a NaN. A closed one ends with its first point. Start from {0}. */
typedef struct crux_curves {
    int64_t count, x_capacity, y_capacity;
    double *x, *y;
} crux_curves;

crux_status crux_curves_add(crux_curves *curves, double x, double y);
void crux_curves_free(crux_curves *curves);

/** Adds the curves on which `values`, rows x columns, cross `level`: x is the column and y the row. They stop at cells
 *  with a corner that is not finite. */
crux_status crux_find_contours(crux_curves *curves, int64_t rows, int64_t columns, const double *values, double level);

#endif
