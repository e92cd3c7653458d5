/* SPDX-License-Identifier: BSD-3-Clause */
/* Text in pictures. */
#include "apps/common/plot/draw.h"

#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define ELLIPSIS "\u2026"

void crux_set_color(cairo_t *cr, crux_color color, double opacity) {
    const crux_rgb rgb = crux_color_rgb(color);
    cairo_set_source_rgba(cr, rgb.r, rgb.g, rgb.b, opacity);
}

double crux_text_width(cairo_t *cr, const char *text, double size) {
    cairo_text_extents_t extents;
    cairo_set_font_size(cr, size);
    cairo_text_extents(cr, text, &extents);
    return extents.x_advance;
}

/* Fontconfig starts at the first use of a font, and complains on standard error where it can write no cache or finds
 * no settings. It works all the same, and has no switch for that, so standard error is shut meanwhile. */
static void load_font_silently(cairo_t *cr) {
    const int saved = dup(STDERR_FILENO), null = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (saved >= 0 && null >= 0) dup2(null, STDERR_FILENO);
    crux_text_width(cr, "0", CRUX_TICK_FONT);
    if (saved >= 0) {
        dup2(saved, STDERR_FILENO);
        close(saved);
    }
    if (null >= 0) close(null);
}

void crux_choose_font(cairo_t *cr) {
    cairo_font_options_t *options = cairo_font_options_create();
    cairo_font_options_set_antialias(options, CAIRO_ANTIALIAS_GRAY); /* A screen's subpixels mean nothing in a file. */
    cairo_font_options_set_hint_style(options, CAIRO_HINT_STYLE_SLIGHT);
    cairo_set_font_options(cr, options);
    cairo_font_options_destroy(options);
    cairo_select_font_face(cr, "sans-serif", CAIRO_FONT_SLANT_NORMAL, CAIRO_FONT_WEIGHT_NORMAL);
    load_font_silently(cr);
}

/* Copies as many whole characters as fit in `room` pixels and in `size` bytes. */
static void shorten(cairo_t *cr, char *shown, size_t size, const char *text, crux_text_place place) {
    const size_t whole = strlen(text);
    for (size_t length = strnlen(text, size - sizeof ELLIPSIS);; length--) {
        while (length > 0 && (text[length] & 0xc0) == 0x80) length--;
        snprintf(shown, size, "%.*s%s", (int)length, text, length < whole ? ELLIPSIS : "");
        if (length == 0 || place.room <= 0 || crux_text_width(cr, shown, place.size) <= place.room + 1) return;
    }
}

void crux_draw_text(cairo_t *cr, const char *text, crux_text_place place) {
    if (!text || !*text) return;
    if (place.room > 0) { /* Smaller letters are better than fewer, down to a point. */
        const double width = crux_text_width(cr, text, place.size);
        if (width > place.room) place.size = fmax(CRUX_LEAST_FONT, place.size * 0.96 * place.room / width);
    }
    char shown[512];
    shorten(cr, shown, sizeof shown, text, place);
    const double width = crux_text_width(cr, shown, place.size);
    cairo_save(cr);
    crux_set_color(cr, CRUX_COLOR_BLACK, 1);
    cairo_translate(cr, round(place.x), round(place.y));
    if (place.upright) cairo_rotate(cr, -M_PI / 2);
    cairo_move_to(cr, round(-place.align * width), round(0.36 * place.size));
    cairo_show_text(cr, shown);
    cairo_new_path(cr);
    cairo_restore(cr);
}
