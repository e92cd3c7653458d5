/* SPDX-License-Identifier: BSD-3-Clause */
/* A panel's frame, ticks, labels, title and colour bar: the room that they need, and their drawing. */
#include "apps/common/plot/draw.h"

#include <math.h>
#include <stdio.h>

#define TICK (4 * CRUX_POINT)
#define BAR_WIDTH (12 * CRUX_POINT)
#define BAR_GAP (10 * CRUX_POINT)
#define X_SPACING (56 * CRUX_POINT) /* The least distance between labelled ticks. */
#define Y_SPACING (32 * CRUX_POINT)

static double widest_label(cairo_t *cr, const crux_ticks *ticks) {
    double widest = 0;
    for (int i = 0; i < ticks->count; i++) widest = fmax(widest, crux_text_width(cr, ticks->label[i], CRUX_TICK_FONT));
    return widest;
}

static bool labels_collide(cairo_t *cr, const crux_panel *panel) {
    double free_from = -INFINITY;
    for (int i = 0; i < panel->x_ticks.count; i++) {
        const double half = crux_text_width(cr, panel->x_ticks.label[i], CRUX_TICK_FONT) / 2;
        const double x = crux_pixel_x(panel, panel->x_ticks.at[i]);
        if (half == 0) continue;
        if (x - half < free_from) return true;
        free_from = x + half + 2 * CRUX_GAP;
    }
    return false;
}

static int tick_count(double length, double spacing) { return (int)fmin(fmax(length / spacing, 4), 10); }

static void choose_ticks(cairo_t *cr, crux_panel *panel) {
    const crux_rect box = panel->box;
    int most = tick_count(box.right - box.left, X_SPACING);
    do crux_ticks_choose(&panel->x_ticks, &panel->x, most);
    while (--most > 0 && labels_collide(cr, panel));
    crux_ticks_choose(&panel->y_ticks, &panel->y, tick_count(box.bottom - box.top, Y_SPACING));
    if (panel->colored)
        crux_ticks_choose(&panel->color_ticks, &panel->color, tick_count(box.bottom - box.top, Y_SPACING));
}

static double name_room(const crux_plot_axis *axis, const crux_ticks *ticks) {
    return axis->label || ticks->note[0] ? CRUX_GAP + 1.2 * CRUX_LABEL_FONT : 0;
}

static double vertical_axis_room(cairo_t *cr, const crux_plot_axis *axis, const crux_ticks *ticks) {
    return TICK + CRUX_GAP / 2 + widest_label(cr, ticks) + name_room(axis, ticks);
}

crux_rect crux_measure_axes(cairo_t *cr, crux_panel *panel) {
    choose_ticks(cr, panel);
    crux_rect room = {.left = vertical_axis_room(cr, &panel->y, &panel->y_ticks),
                      .top = panel->options.title ? CRUX_GAP + 1.2 * CRUX_LABEL_FONT : CRUX_GAP,
                      .bottom = TICK};
    if (panel->colored) room.right = BAR_GAP + BAR_WIDTH + vertical_axis_room(cr, &panel->color, &panel->color_ticks);
    if (panel->x_shared) return room;
    room.bottom += CRUX_GAP / 2 + CRUX_TICK_FONT + name_room(&panel->x, &panel->x_ticks) + CRUX_GAP;
    for (int i = 0; i < panel->x_ticks.count; i++) { /* The outer labels may reach past the frame. */
        const double half = crux_text_width(cr, panel->x_ticks.label[i], CRUX_TICK_FONT) / 2;
        const double x = crux_pixel_x(panel, panel->x_ticks.at[i]);
        room.left = fmax(room.left, panel->box.left - (x - half));
        room.right = fmax(room.right, x + half - panel->box.right);
    }
    return room;
}

/* The middle of the pixel that holds `at`, so that a thin line is sharp. */
static double sharp(double at, double low, double high) { return fmin(fmax(floor(at), low - 1), high) + 0.5; }

static void stroke(cairo_t *cr, double x0, double y0, double x1, double y1, double opacity) {
    crux_set_color(cr, CRUX_COLOR_BLACK, opacity);
    cairo_set_line_width(cr, 1);
    cairo_move_to(cr, x0, y0);
    cairo_line_to(cr, x1, y1);
    cairo_stroke(cr);
}

static void draw_frame(cairo_t *cr, crux_rect box) {
    crux_set_color(cr, CRUX_COLOR_BLACK, 1);
    cairo_set_line_width(cr, 1);
    cairo_rectangle(cr, box.left - 0.5, box.top - 0.5, box.right - box.left + 1, box.bottom - box.top + 1);
    cairo_stroke(cr);
}

void crux_draw_grid(cairo_t *cr, const crux_panel *panel) {
    const crux_rect box = panel->box;
    for (int i = 0; i < panel->x_ticks.count; i++) {
        const double x = sharp(crux_pixel_x(panel, panel->x_ticks.at[i]), box.left, box.right);
        if (panel->x_ticks.label[i][0]) stroke(cr, x, box.top, x, box.bottom, 0.07);
    }
    for (int i = 0; i < panel->y_ticks.count; i++) {
        const double y = sharp(crux_pixel_y(panel, panel->y_ticks.at[i]), box.top, box.bottom);
        if (panel->y_ticks.label[i][0]) stroke(cr, box.left, y, box.right, y, 0.07);
    }
}

/* A name that is too long is cut before its note, without which the labels would mislead. */
static void draw_name(cairo_t *cr, const crux_plot_axis *axis, const crux_ticks *ticks, crux_text_place place) {
    const char *name = axis->label ? axis->label : ticks->note[0] ? "value" : "";
    const double note = crux_text_width(cr, ticks->note, CRUX_LABEL_FONT);
    const double whole = crux_text_width(cr, name, CRUX_LABEL_FONT) + note;
    const double shrink = whole > place.room ? fmax(CRUX_LEAST_FONT / CRUX_LABEL_FONT, 0.96 * place.room / whole) : 1;
    const double joint = fmin(shrink * whole, place.room) / 2 - shrink * note;
    place.size = shrink * CRUX_LABEL_FONT;
    if (place.upright)
        place.y -= joint;
    else
        place.x += joint;
    place.align = 1;
    place.room = fmax(place.room - shrink * note, 3 * place.size);
    crux_draw_text(cr, name, place);
    place.align = place.room = 0;
    crux_draw_text(cr, ticks->note, place);
}

/* On the left of `box` if `side` is -1, on its right if 1. */
static void draw_vertical_axis(cairo_t *cr, crux_rect box, int side, const crux_plot_axis *axis,
                               const crux_ticks *ticks, double room) {
    const double edge = side < 0 ? box.left : box.right, height = box.bottom - box.top;
    for (int i = 0; i < ticks->count; i++) {
        const double y = sharp(box.bottom - crux_axis_place(axis, ticks->at[i]) * height, box.top, box.bottom);
        stroke(cr, edge, y, edge + side * (ticks->label[i][0] ? TICK : TICK / 2), y, 1);
        const double x = edge + side * (TICK + CRUX_GAP / 2);
        crux_draw_text(cr, ticks->label[i], (crux_text_place){x, y, CRUX_TICK_FONT, .align = side < 0});
    }
    const double x = edge + side * (room - 0.6 * CRUX_LABEL_FONT);
    draw_name(cr, axis, ticks,
              (crux_text_place){x, box.top + height / 2, .room = height + 3 * CRUX_GAP, .upright = true});
}

static void draw_x_axis(cairo_t *cr, const crux_panel *panel) {
    const crux_rect box = panel->box;
    const crux_ticks *ticks = &panel->x_ticks;
    const double y = box.bottom + TICK + CRUX_GAP / 2 + CRUX_TICK_FONT / 2;
    for (int i = 0; i < ticks->count; i++) {
        const double x = sharp(crux_pixel_x(panel, ticks->at[i]), box.left, box.right);
        stroke(cr, x, box.bottom, x, box.bottom + (ticks->label[i][0] ? TICK : TICK / 2), 1);
        if (!panel->x_shared)
            crux_draw_text(cr, ticks->label[i], (crux_text_place){x, y, CRUX_TICK_FONT, .align = 0.5});
    }
    if (panel->x_shared) return;
    const double below = y + CRUX_TICK_FONT / 2 + CRUX_GAP + 0.6 * CRUX_LABEL_FONT;
    draw_name(cr, &panel->x, ticks, (crux_text_place){(box.left + box.right) / 2, below, .room = box.right - box.left});
}

static void draw_color_bar(cairo_t *cr, const crux_panel *panel) {
    const double left = panel->box.right + BAR_GAP;
    const crux_rect bar = {left, panel->box.top, left + BAR_WIDTH, panel->box.bottom};
    const int height = (int)(bar.bottom - bar.top);
    for (int row = 0; row < height; row++) {
        const crux_rgb rgb = crux_colormap_rgb(panel->options.colormap, (row + 0.5) / height);
        cairo_set_source_rgb(cr, rgb.r, rgb.g, rgb.b);
        cairo_rectangle(cr, bar.left, bar.bottom - row - 1, BAR_WIDTH, 1);
        cairo_fill(cr);
    }
    draw_frame(cr, bar);
    draw_vertical_axis(cr, bar, 1, &panel->color, &panel->color_ticks,
                       vertical_axis_room(cr, &panel->color, &panel->color_ticks));
}

/* The names of the y axes in a stack of panels line up. */
static double left_room(cairo_t *cr, const crux_panel *panel) {
    double room = 0;
    for (const crux_panel *other = panel->figure->panels; other; other = other->next)
        if (other->options.column == panel->options.column && other->box.left == panel->box.left)
            room = fmax(room, vertical_axis_room(cr, &other->y, &other->y_ticks));
    return room;
}

void crux_draw_axes(cairo_t *cr, const crux_panel *panel) {
    const crux_rect box = panel->box;
    draw_frame(cr, box);
    draw_x_axis(cr, panel);
    draw_vertical_axis(cr, box, -1, &panel->y, &panel->y_ticks, left_room(cr, panel));
    if (panel->colored) draw_color_bar(cr, panel);
    crux_draw_text(cr, panel->options.title,
                   (crux_text_place){(box.left + box.right) / 2, box.top - CRUX_GAP - 0.6 * CRUX_LABEL_FONT,
                                     CRUX_LABEL_FONT, .room = box.right - box.left, .align = 0.5});
}
