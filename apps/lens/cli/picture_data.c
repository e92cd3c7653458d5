/* SPDX-License-Identifier: BSD-3-Clause */
/* The picture of an observation before any fit: the image, what the mask keeps, the signal-to-noise and the PSF. */
#include "apps/lens/cli/picture_sky.h"
#include "base/size.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void draw_circle(crux_panel *panel, double radius) {
    enum { POINTS = 181 };
    double x[POINTS], y[POINTS];
    for (int i = 0; i < POINTS; i++) {
        x[i] = radius * cos(2 * M_PI * i / (POINTS - 1));
        y[i] = radius * sin(2 * M_PI * i / (POINTS - 1));
    }
    const crux_style style = {.color = CRUX_COLOR_CYAN, .size = 1, .dashed = true};
    crux_plot_line(panel, POINTS, x, y, &style);
    crux_plot_points(panel, 1, (const double[]){0}, (const double[]){0}, NULL, NULL,
                     &(crux_style){.color = style.color, .size = 2, .opacity = 1});
}

static void draw_image(lens_sheet *s, const crux_lens_observation *observed, double theta_e) {
    lens_image image = lens_frame(observed, observed->image);
    image.used = observed->used;
    const crux_plot_axis stretch = lens_stretch(&image, observed->sigma, "flux per pixel");
    char title[96] = "data";
    if (theta_e > 0) snprintf(title, sizeof title, "data, and \u03b8_{E} = %g arcsec about (0, 0)", theta_e);
    crux_panel *panel = lens_sheet_add(s, title, CRUX_COLORMAP_HEAT, stretch, lens_frame(observed, observed->image));
    if (theta_e > 0) draw_circle(panel, theta_e);

    const long long all = observed->ny * observed->nx;
    if (observed->pixels == all)
        snprintf(title, sizeof title, "mask: all %lld pixels are used", all);
    else
        snprintf(title, sizeof title, "mask: %lld pixels are used, the grey are not", (long long)observed->pixels);
    lens_sheet_add(s, title, CRUX_COLORMAP_HEAT, stretch, image);
}

static crux_status draw_signal_to_noise(lens_sheet *s, const crux_lens_observation *observed) {
    double *ratio = crux_allocate(observed->ny * observed->nx, sizeof *ratio), peak = -INFINITY;
    if (!ratio) return CRUX_ERR_MEMORY;
    for (int64_t i = 0; i < observed->ny * observed->nx; i++) {
        ratio[i] = observed->used[i] ? observed->image[i] / observed->sigma[i] : NAN;
        peak = fmax(peak, ratio[i]);
    }
    char title[96];
    snprintf(title, sizeof title,
             peak >= 100 && peak < 1e9 ? "signal-to-noise, at most %.0f" : "signal-to-noise, at most %.3g", peak);
    const crux_plot_axis stretch = {"data / \u03c3", CRUX_SCALE_ASINH, -3, fmax(peak, 5), .soft = 3};
    lens_sheet_add(s, title, CRUX_COLORMAP_SEQUENTIAL, stretch, lens_frame(observed, ratio));
    free(ratio);
    return CRUX_OK;
}

static void draw_psf(lens_sheet *s, const crux_lens_observation *observed) {
    lens_image psf = lens_frame(observed, observed->psf);
    psf.rows = observed->psf_ny;
    psf.columns = observed->psf_nx;
    for (int k = 0; k < 4; k++) psf.step[k / 2][k % 2] /= observed->psf_supersample > 1 ? observed->psf_supersample : 1;
    crux_plot_axis stretch = lens_stretch(&psf, NULL, "share of the light");
    stretch.soft /= 10;
    lens_sheet_add(s, "PSF", CRUX_COLORMAP_HEAT, stretch, psf);
}

crux_status lens_draw_data(const crux_lens_observation *observed, double theta_e, const char *title, const char *path) {
    if (!observed->image) return CRUX_FAIL(CRUX_ERR_INPUT, "cannot draw %s: the model has no data.image", path);
    const lens_image frame = lens_frame(observed, NULL);
    lens_sheet s = lens_sheet_create(2 + !!observed->sigma + !!observed->psf, &frame, title);
    draw_image(&s, observed, theta_e);
    crux_status status = observed->sigma ? draw_signal_to_noise(&s, observed) : CRUX_OK;
    if (observed->psf) draw_psf(&s, observed);
    if (status == CRUX_OK) status = crux_figure_save(s.figure, path);
    crux_figure_destroy(&s.figure);
    return status;
}
