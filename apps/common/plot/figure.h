/* SPDX-License-Identifier: BSD-3-Clause */
/* What a figure holds. Nothing here needs Cairo. */
#ifndef CRUX_COMMON_PLOT_FIGURE_H
#define CRUX_COMMON_PLOT_FIGURE_H

#include "apps/common/plot/ticks.h"

enum { CRUX_MAX_GRID = 64 }; /* Cells along a side of a figure. */

typedef enum crux_layer_kind {
    CRUX_LAYER_LINE,
    CRUX_LAYER_TRACE,
    CRUX_LAYER_BAND,
    CRUX_LAYER_AREA,
    CRUX_LAYER_POINTS,
    CRUX_LAYER_RULE,
    CRUX_LAYER_IMAGE,
    CRUX_LAYER_TURNED_IMAGE
} crux_layer_kind;

typedef struct crux_layer {
    struct crux_layer *next;
    crux_layer_kind kind;
    crux_style style;
    int64_t count;                         /**< Of points, or of an image's pixels. */
    double *x, *y, *upper, *error, *value; /**< NULL where the kind has none. A band's lower edge is `y`. */
    int64_t rows, columns;
    double extent[4]; /**< Of a turned image, the box around it. */
    double step[2][2];
    unsigned char *used;
    double intercept, slope;
    bool upright; /**< A rule at x = intercept. */
} crux_layer;

/** In pixels, from the top left. */
typedef struct crux_rect {
    double left, top, right, bottom;
} crux_rect;

struct crux_panel {
    crux_panel *next;
    crux_figure *figure;
    crux_panel_options options;
    crux_layer *layers, *last_layer;
    bool x_shared; /**< A panel below labels its x axis. */

    /* Set when the figure is drawn. */
    crux_plot_axis x, y, color; /**< With their ranges. */
    bool colored;
    crux_ticks x_ticks, y_ticks, color_ticks;
    crux_rect box;
};

struct crux_figure {
    int width, height, rows, columns;
    const char *title;
    crux_panel *panels;
    struct crux_block *blocks; /**< Everything that it has allocated. */
    crux_status status;
};

static inline bool crux_layer_is_image(const crux_layer *layer) {
    return layer->kind == CRUX_LAYER_IMAGE || layer->kind == CRUX_LAYER_TURNED_IMAGE;
}

/** Sets every panel's `x`, `y`, `color` and `colored`. */
void crux_figure_find_ranges(crux_figure *figure);
/** Where `value` lies on the axis: 0 at its left or bottom end, 1 at the other, NaN if it cannot be shown. */
double crux_axis_place(const crux_plot_axis *axis, double value);

typedef struct crux_rgb {
    double r, g, b;
} crux_rgb;

crux_rgb crux_color_rgb(crux_color color);
/** The colour at `place`, from 0 to 1. */
crux_rgb crux_colormap_rgb(crux_colormap map, double place);

#endif
