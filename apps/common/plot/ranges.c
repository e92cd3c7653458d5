/* SPDX-License-Identifier: BSD-3-Clause */
/* The range that each axis shows: the data's, with a margin, and never empty. */
#include "apps/common/plot/figure.h"

#include <math.h>

#define MARGIN 0.04
#define HUGE_VALUE 1e300 /* Beyond this a difference could overflow. */
#define RESOLUTION 1e-13 /* A range narrower than this share of its values is rounding. */

/* The least and greatest values met, after transform(). */
typedef struct span {
    const crux_plot_axis *axis;
    double low, high;
} span;

static double transform(const crux_plot_axis *axis, double value) {
    if (!(fabs(value) <= HUGE_VALUE)) return NAN;
    if (axis->scale == CRUX_SCALE_ASINH) return asinh(value / axis->soft);
    if (axis->scale != CRUX_SCALE_LOG) return value;
    return value >= 1 / HUGE_VALUE ? log10(value) : NAN;
}

static double transform_back(const crux_plot_axis *axis, double value) {
    if (axis->scale == CRUX_SCALE_ASINH) return axis->soft * sinh(fmin(fmax(value, -690), 690));
    return axis->scale == CRUX_SCALE_LOG ? pow(10, fmin(fmax(value, -305), 305)) : value;
}

/* The ends of an axis may lie past the values that it can show. */
static double transform_end(const crux_plot_axis *axis, double end) {
    return axis->scale == CRUX_SCALE_LOG ? log10(end) : axis->scale == CRUX_SCALE_ASINH ? asinh(end / axis->soft) : end;
}

double crux_axis_place(const crux_plot_axis *axis, double value) {
    const double low = transform_end(axis, axis->low), high = transform_end(axis, axis->high);
    const double place = (transform(axis, value) - low) / (high - low);
    return axis->reversed ? 1 - place : place;
}

static span empty_span(const crux_plot_axis *axis) { return (span){axis, INFINITY, -INFINITY}; }

static void include(span *s, double value) {
    const double v = transform(s->axis, value);
    if (v < s->low) s->low = v;
    if (v > s->high) s->high = v;
}

static void include_layer(const crux_layer *layer, span *x, span *y, span *color) {
    if (crux_layer_is_image(layer))
        for (int i = 0; i < 4; i++) include(i < 2 ? x : y, layer->extent[i]);
    for (int64_t i = 0; i < layer->count; i++) {
        if (layer->value) include(color, layer->value[i]);
        if (!layer->x || !isfinite(layer->x[i]) || !isfinite(layer->y[i])) continue;
        include(x, layer->x[i]);
        include(y, layer->y[i]);
        if (layer->upper) include(y, layer->upper[i]);
        if (layer->error) {
            include(y, layer->y[i] - layer->error[i]);
            include(y, layer->y[i] + layer->error[i]);
        }
    }
}

static crux_plot_axis settle(span s, double margin) {
    crux_plot_axis axis = *s.axis;
    const bool logarithmic = axis.scale == CRUX_SCALE_LOG;
    if (transform(&axis, axis.low) < transform(&axis, axis.high)) {
        s = (span){s.axis, transform(&axis, axis.low), transform(&axis, axis.high)};
        margin = 0;
    }
    if (s.low > s.high) s = (span){s.axis, 0, 1};
    const double size = fmax(fabs(s.low), fabs(s.high));
    double extra = margin * (s.high - s.low);
    if (s.high - s.low <= fmax(RESOLUTION * (logarithmic ? 1 + size : size), 1 / HUGE_VALUE)) {
        extra = size > 1e-290 && !logarithmic ? 0.05 * size : 1;
        if (axis.scale == CRUX_SCALE_DATE && size < 1e12)
            extra = 86400 / (axis.unit_seconds > 0 ? axis.unit_seconds : 1);
    }
    axis.low = transform_back(&axis, s.low - extra);
    axis.high = transform_back(&axis, s.high + extra);
    return axis;
}

static const crux_panel *x_owner(const crux_panel *panel) {
    while (panel->options.share_x) panel = panel->options.share_x;
    return panel;
}

static bool has_image(const crux_panel *panel) {
    for (const crux_layer *layer = panel->layers; layer; layer = layer->next)
        if (crux_layer_is_image(layer)) return true;
    return false;
}

/* The x range is that of all the panels that share it; the topmost sets its scale. */
static void find_ranges(crux_panel *panel) {
    const crux_panel *owner = x_owner(panel);
    span x = empty_span(&owner->options.x), y = empty_span(&panel->options.y);
    span color = empty_span(&panel->options.color), unused = y;
    for (const crux_panel *other = panel->figure->panels; other; other = other->next) {
        if (x_owner(other) != owner) continue;
        for (const crux_layer *layer = other->layers; layer; layer = layer->next) {
            include_layer(layer, &x, other == panel ? &y : &unused, other == panel ? &color : &unused);
            panel->colored |= other == panel && layer->value && panel->options.color.marks != CRUX_MARKS_NONE;
        }
    }
    if (panel->options.colormap == CRUX_COLORMAP_DIVERGING && color.low <= color.high) {
        color.high = fmax(color.high, -color.low);
        color.low = -color.high;
    }
    panel->x = settle(x, has_image(owner) ? 0 : MARGIN / 2);
    panel->x.label = panel->options.x.label ? panel->options.x.label : owner->options.x.label;
    panel->x.marks = panel->x_shared ? CRUX_MARKS_TICKS : panel->options.x.marks;
    panel->y = settle(y, has_image(panel) ? 0 : MARGIN);
    panel->color = settle(color, 0);
}

void crux_figure_find_ranges(crux_figure *figure) {
    for (crux_panel *panel = figure->panels; panel; panel = panel->next) find_ranges(panel);
}
