/* SPDX-License-Identifier: BSD-3-Clause */
/* A panel's legend, put where it covers the least of what has been drawn. */
#include "apps/common/plot/draw.h"

#include <math.h>

#define SAMPLE (22 * CRUX_POINT)
#define ROW (1.45 * CRUX_TICK_FONT)

static crux_rect emptiest_place(cairo_t *cr, crux_rect panel, double width, double height) {
    static const struct {
        double across, down;
    } places[] = {{1, 0}, {0, 0}, {1, 1}, {0, 1}, {0.5, 0}, {0.5, 1}, {1, 0.5}, {0, 0.5}};
    const double inset = 1.5 * CRUX_GAP;
    crux_rect best = {0};
    double least = INFINITY;
    for (int i = 0; i < CRUX_LEN(places); i++) {
        const double left =
            round(panel.left + inset + places[i].across * (panel.right - panel.left - 2 * inset - width));
        const double top = round(panel.top + inset + places[i].down * (panel.bottom - panel.top - 2 * inset - height));
        const crux_rect box = {left, top, left + width, top + height};
        const double ink = crux_ink(cr, box);
        if (ink >= 0.9 * least) continue;
        least = ink;
        best = box;
    }
    return best;
}

static void draw_sample(cairo_t *cr, const crux_layer *layer, double x, double y) {
    cairo_save(cr);
    crux_set_pen(cr, layer);
    if (layer->kind == CRUX_LAYER_POINTS) {
        crux_set_color(cr, layer->value ? CRUX_COLOR_GREY : layer->style.color, 1);
        if (layer->error) cairo_rectangle(cr, round(x + SAMPLE / 2) - 0.5, y - 0.35 * ROW, 1, 0.7 * ROW);
        cairo_new_sub_path(cr);
        cairo_arc(cr, round(x + SAMPLE / 2), y, 2.2 * CRUX_POINT, 0, 2 * M_PI);
        cairo_fill(cr);
    } else if (layer->kind == CRUX_LAYER_BAND || layer->kind == CRUX_LAYER_AREA) {
        cairo_rectangle(cr, x, y - 0.3 * ROW, SAMPLE, 0.6 * ROW);
        cairo_fill(cr);
    } else {
        cairo_move_to(cr, x, y);
        cairo_line_to(cr, x + SAMPLE, y);
        cairo_stroke(cr);
    }
    cairo_restore(cr);
}

void crux_draw_legend(cairo_t *cr, const crux_panel *panel) {
    int entries = 0;
    double text = 0;
    for (const crux_layer *layer = panel->layers; layer; layer = layer->next) {
        if (!layer->style.label) continue;
        entries++;
        text = fmax(text, crux_text_width(cr, layer->style.label, CRUX_TICK_FONT));
    }
    if (entries == 0) return;
    text = fmin(text, 0.6 * (panel->box.right - panel->box.left));

    /* Entries that do not fit in one column go on in the next. */
    const int rows = (int)fmin(entries, fmax(1, (panel->box.bottom - panel->box.top - 4 * CRUX_GAP) / ROW));
    const int columns = (entries + rows - 1) / rows;
    const double pitch = ceil(SAMPLE + text + 2 * CRUX_GAP);
    const crux_rect box = emptiest_place(cr, panel->box, ceil(columns * pitch + CRUX_GAP), ceil(rows * ROW + CRUX_GAP));
    cairo_rectangle(cr, box.left + 0.5, box.top + 0.5, box.right - box.left, box.bottom - box.top);
    crux_set_color(cr, CRUX_COLOR_WHITE, 0.88);
    cairo_fill_preserve(cr);
    crux_set_color(cr, CRUX_COLOR_BLACK, 0.25);
    cairo_set_line_width(cr, 1);
    cairo_stroke(cr);

    int entry = 0;
    for (const crux_layer *layer = panel->layers; layer; layer = layer->next) {
        if (!layer->style.label) continue;
        const int column = entry / rows, row = entry++ % rows;
        const double x = box.left + CRUX_GAP + column * pitch, y = box.top + CRUX_GAP / 2 + (row + 0.5) * ROW;
        draw_sample(cr, layer, x, y);
        crux_draw_text(cr, layer->style.label,
                       (crux_text_place){x + SAMPLE + CRUX_GAP, y, CRUX_TICK_FONT, .room = text});
    }
}
