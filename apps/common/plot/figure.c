/* SPDX-License-Identifier: BSD-3-Clause */
/* Gathers a figure's panels and layers, with copies of their data. */
#include "apps/common/plot/figure.h"
#include "apps/common/valid_text.h"

#include <math.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

struct crux_block {
    struct crux_block *next;
    max_align_t bytes[];
};

/* Zeroed memory that lives as long as the figure. */
static void *allocate(crux_figure *figure, int64_t count, size_t size) {
    const bool possible = count >= 0 && (uint64_t)count < SIZE_MAX / 2 / size;
    struct crux_block *block = possible ? calloc(1, sizeof *block + (size_t)count * size) : NULL;
    if (!block) {
        figure->status = CRUX_ERR_MEMORY;
        return NULL;
    }
    block->next = figure->blocks;
    figure->blocks = block;
    return block->bytes;
}

static double *copy_values(crux_figure *figure, int64_t count, const double *values) {
    double *copy = values ? allocate(figure, count, sizeof *copy) : NULL;
    return copy ? memcpy(copy, values, (size_t)count * sizeof *copy) : NULL;
}

/* Cairo draws nothing more once it has met text that is not UTF-8, and shows control characters as boxes. */
static const char *copy_text(crux_figure *figure, const char *text) {
    char *copy = text && *text ? allocate(figure, (int64_t)crux_valid_text(NULL, text) + 1, 1) : NULL;
    if (!copy) return NULL;
    crux_valid_text(copy, text);
    for (char *c = copy; *c; c++)
        if ((unsigned char)*c < ' ') *c = ' ';
    return copy;
}

crux_figure *crux_figure_create(int width, int height, const char *title) {
    crux_figure *figure = calloc(1, sizeof *figure);
    if (!figure) return NULL;
    figure->width = width;
    figure->height = height;
    figure->title = copy_text(figure, title);
    return figure;
}

void crux_figure_destroy(crux_figure **figure) {
    if (!*figure) return;
    for (struct crux_block *block = (*figure)->blocks, *next; block; block = next) {
        next = block->next;
        free(block);
    }
    free(*figure);
    *figure = NULL;
}

static void adopt_axis(crux_figure *figure, crux_plot_axis *axis) {
    axis->label = copy_text(figure, axis->label);
    if (!(axis->soft > 0)) axis->soft = 1;
    crux_plot_name *names = axis->name_count > 0 ? allocate(figure, axis->name_count, sizeof *names) : NULL;
    if (!names) axis->name_count = 0;
    for (int i = 0; i < axis->name_count; i++)
        names[i] = (crux_plot_name){axis->names[i].at, copy_text(figure, axis->names[i].text)};
    axis->names = names;
}

static bool fits_grid(int first, int count) { return first >= 0 && count <= CRUX_MAX_GRID - first; }

crux_panel *crux_figure_panel(crux_figure *figure, const crux_panel_options *options) {
    crux_panel *panel = figure ? allocate(figure, 1, sizeof *panel) : NULL;
    if (!panel) return NULL;
    crux_panel_options *own = &panel->options;
    if (options) *own = *options;
    if (own->rows < 1) own->rows = 1;
    if (own->columns < 1) own->columns = 1;
    if (!fits_grid(own->row, own->rows) || !fits_grid(own->column, own->columns)) {
        figure->status = CRUX_ERR_INPUT;
        return NULL;
    }
    if (figure->rows < own->row + own->rows) figure->rows = own->row + own->rows;
    if (figure->columns < own->column + own->columns) figure->columns = own->column + own->columns;
    own->title = copy_text(figure, own->title);
    own->subtitle = copy_text(figure, own->subtitle);
    own->note = copy_text(figure, own->note);
    adopt_axis(figure, &own->x);
    adopt_axis(figure, &own->y);
    adopt_axis(figure, &own->color);
    if (own->legend_only) own->x.marks = own->y.marks = CRUX_MARKS_NONE;
    if (own->share_x) own->share_x->x_shared = true;

    panel->figure = figure;
    crux_panel **end = &figure->panels;
    while (*end) end = &(*end)->next;
    return *end = panel;
}

static crux_layer *add_layer(crux_panel *panel, crux_layer model, const crux_style *style) {
    crux_layer *layer = panel ? allocate(panel->figure, 1, sizeof *layer) : NULL;
    if (!layer) return NULL;
    *layer = model;
    if (style) layer->style = *style;
    layer->style.label = copy_text(panel->figure, layer->style.label);
    *(panel->last_layer ? &panel->last_layer->next : &panel->layers) = layer;
    return panel->last_layer = layer;
}

static crux_layer *add_series(crux_panel *panel, crux_layer_kind kind, int64_t count, const double *x, const double *y,
                              const crux_style *style) {
    crux_layer *layer = add_layer(panel, (crux_layer){.kind = kind, .count = count}, style);
    if (!layer) return NULL;
    layer->x = copy_values(panel->figure, count, x);
    layer->y = copy_values(panel->figure, count, y);
    return layer;
}

void crux_plot_line(crux_panel *panel, int64_t count, const double *x, const double *y, const crux_style *style) {
    add_series(panel, CRUX_LAYER_LINE, count, x, y, style);
}

void crux_plot_trace(crux_panel *panel, int64_t count, const double *x, const double *y, const crux_style *style) {
    add_series(panel, CRUX_LAYER_TRACE, count, x, y, style);
}

void crux_plot_area(crux_panel *panel, int64_t count, const double *x, const double *y, const crux_style *style) {
    add_series(panel, CRUX_LAYER_AREA, count, x, y, style);
}

void crux_plot_histogram(crux_panel *panel, int bins, double low, double high, const double *heights,
                         const crux_style *style) {
    const int64_t count = 2 * (int64_t)bins + 2;
    double *x = panel && bins > 0 ? allocate(panel->figure, 2 * count, sizeof *x) : NULL;
    if (!x) return;
    double *y = x + count;
    for (int64_t edge = 0; edge <= bins; edge++) {
        x[2 * edge] = x[2 * edge + 1] = low + (high - low) * (double)edge / bins;
        if (edge < bins) y[2 * edge + 1] = y[2 * edge + 2] = heights[edge];
    }
    const crux_plot_axis *axis = &panel->options.y;
    for (int64_t i = 0; i < count && axis->scale == CRUX_SCALE_LOG; i++) y[i] = fmax(y[i], axis->low / 2);
    const crux_style area = style ? *style : (crux_style){0};
    crux_plot_area(panel, count, x, y, &area);
    crux_plot_line(panel, count, x, y, &(crux_style){.color = area.color, .size = area.size > 0 ? area.size : 1});
}

void crux_plot_band(crux_panel *panel, int64_t count, const double *x, const double *lower, const double *upper,
                    const crux_style *style) {
    crux_layer *layer = add_series(panel, CRUX_LAYER_BAND, count, x, lower, style);
    if (layer) layer->upper = copy_values(panel->figure, count, upper);
}

void crux_plot_points(crux_panel *panel, int64_t count, const double *x, const double *y, const double *error,
                      const double *value, const crux_style *style) {
    crux_layer *layer = add_series(panel, CRUX_LAYER_POINTS, count, x, y, style);
    if (!layer) return;
    layer->error = copy_values(panel->figure, count, error);
    layer->value = copy_values(panel->figure, count, value);
}

void crux_plot_rule(crux_panel *panel, double intercept, double slope, const crux_style *style) {
    add_layer(panel, (crux_layer){.kind = CRUX_LAYER_RULE, .intercept = intercept, .slope = slope}, style);
}

void crux_plot_upright_rule(crux_panel *panel, double x, const crux_style *style) {
    add_layer(panel, (crux_layer){.kind = CRUX_LAYER_RULE, .intercept = x, .upright = true}, style);
}

void crux_plot_image(crux_panel *panel, int64_t rows, int64_t columns, const double *values, const double extent[4]) {
    if (rows < 1 || columns < 1) return;
    const crux_layer model = {.kind = CRUX_LAYER_IMAGE, .count = rows * columns, .rows = rows, .columns = columns};
    crux_layer *layer = add_layer(panel, model, NULL);
    if (!layer) return;
    layer->value = copy_values(panel->figure, layer->count, values);
    memcpy(layer->extent, extent, sizeof layer->extent);
}

void crux_plot_turned_image(crux_panel *panel, const crux_plot_pixels *pixels) {
    const int64_t rows = pixels->rows, columns = pixels->columns;
    if (rows < 1 || columns < 1) return;
    const crux_layer model = {
        .kind = CRUX_LAYER_TURNED_IMAGE, .count = rows * columns, .rows = rows, .columns = columns};
    crux_layer *layer = add_layer(panel, model, NULL);
    if (!layer) return;
    layer->value = copy_values(panel->figure, layer->count, pixels->values);
    layer->used = pixels->used ? allocate(panel->figure, layer->count, 1) : NULL;
    if (layer->used) memcpy(layer->used, pixels->used, (size_t)layer->count);
    memcpy(layer->step, pixels->step, sizeof layer->step);
    for (int side = 0; side < 4; side++) {
        const double *step = pixels->step[side / 2];
        const double half = (fabs(step[0]) * (double)columns + fabs(step[1]) * (double)rows) / 2;
        layer->extent[side] = pixels->center[side / 2] + (side % 2 ? half : -half);
    }
}
