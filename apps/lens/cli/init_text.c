/* SPDX-License-Identifier: BSD-3-Clause */
/* The model that `init` starts from, and the comments that explain it. */
#include "apps/lens/cli/init_text.h"

#include "base/number.h"
#include "formats/yaml.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { COMMENT_COLUMN = 52 };

double lens_rounded(double value) {
    char digits[CRUX_NUMBER_SIZE];
    crux_parse_double(crux_format_digits(digits, value, 3), &value);
    return value;
}

static void append_shape(crux_text *text, double sd, const lens_start *start, double wander) {
    crux_text_printf(text, "e1: {truncnormal: [0, %g, -0.6, 0.6]}, e2: {truncnormal: [0, %g, -0.6, 0.6]}, ", sd, sd);
    for (int axis = 0; axis < 2; axis++)
        crux_text_printf(text, "center_%c: {normal: [%.3g, %.2g]}%s", "xy"[axis],
                         fabs(start->center[axis]) < 1e-3 * start -> pixel ? 0 : start -> center[axis],
                         fmax(wander * start->theta_e, start->pixel), axis ? "}\n" : ", ");
}

void lens_start_model(crux_text *text, const lens_start *start) {
    const double theta_e = start->theta_e;
    crux_text_append(text, "data:\n  image:\n");
    if (start->crop[0]) crux_text_printf(text, "  crop: [%" PRId64 ", %" PRId64 "]\n", start->crop[0], start->crop[1]);
    if (start->mask_radius > 0) crux_text_printf(text, "  mask_radius: %g\n", start->mask_radius);
    if (start->measures_noise) crux_text_append(text, "  noise: {background_rms: auto}\n");
    crux_text_printf(text, "numerics: {supersample: %" PRId64 ", convolve: %s}\n",
                     start->psf_supersample > 1 ? start->psf_supersample : 2,
                     start->psf_supersample > 1 ? "fine" : "coarse");
    crux_text_printf(text, "mass:\n- {type: EPL, theta_E: {lognormal: [%g, 0.2]}, ", theta_e);
    crux_text_append(text, "gamma: {truncnormal: [2, 0.2, 1.2, 2.8]}, ");
    append_shape(text, 0.12, start, 0.05);
    crux_text_append(text, "- {type: SHEAR, gamma1: {normal: [0, 0.05]}, gamma2: {normal: [0, 0.05]}}\n");
    crux_text_printf(text, "lens_light:\n- {type: SERSIC_ELLIPSE, amp: linear, R_sersic: {lognormal: [%.2g, 0.6]}, ",
                     theta_e);
    crux_text_append(text, "n_sersic: {uniform: [0.5, 8]}, ");
    append_shape(text, 0.15, start, 0.05);
    crux_text_append(text, "- {type: UNIFORM, amp: linear}\n");
    crux_text_printf(text, "source:\n- {type: SERSIC_ELLIPSE, amp: linear, R_sersic: {lognormal: [%.2g, 0.5]}, ",
                     0.17 * theta_e);
    crux_text_append(text, "n_sersic: {uniform: [0.3, 5]}, ");
    append_shape(text, 0.2, start, 0.2);
    crux_text_append(text, "fit:\n  stages: [map, svi, hmc]\n  map: {starts: 128, steps: 300}\n"
                           "  hmc: {chains: 8, warmup: 250, draws: 750}\n");
}

/* By key path. A section's comment stands above it. */
static const char *const comments[][2] = {
    {"data", "Paths are relative to this file. Lengths are in arcsec, from the middle of the crop."},
    {"data.crop", "[ny, nx], of the image, noise and masks alike"},
    {"data.center", "places the crop"},
    {"data.mask_radius", "pixels further out are not fitted"},
    {"data.pixel_scale", "arcsec"},
    {"data.transform", "arcsec per (column, row)"},
    {"data.psf", "odd sides, or {fwhm: ARCSEC}"},
    {"data.noise", "map (sigma), variance, weight or background_rms"},
    {"data.mask", "non-zero = used"},
    {"data.exclude", "non-zero = left out; or circles [[x, y, r], ...]"},
    {"numerics.supersample", "samples along a pixel's side"},
    {"numerics.convolve", "coarse is quicker; fine suits a PSF of few pixels"},
    {"mass", "A parameter is a number, {same_as: NAME} or a prior: normal [mean, sd], lognormal [median, sd of ln x],\n"
             "# uniform or loguniform [lo, hi], truncnormal [mean, sd, lo, hi]. Names are lenstronomy's."},
    {"mass.0.type", "an elliptical power law"},
    {"mass.0.theta_E", "the Einstein radius"},
    {"mass.0.gamma", "the slope; write 2 for an isothermal lens"},
    {"mass.0.e1", "e1 + i e2 = (1 - q)/(1 + q) exp(2 i phi)"},
    {"mass.0.center_x", "or {same_as: lens_light.0.center_x}"},
    {"mass.1.type", "of the lens's surroundings"},
    {"lens_light", "The lens galaxy and the sky. Add a second Sersic if the galaxy's middle shows in the residual."},
    {"lens_light.0.amp", "solved for at every step"},
    {"lens_light.0.R_sersic", "the half-light radius"},
    {"lens_light.1.type", "the sky"},
    {"source", "Add {type: SHAPELETS, amp: linear, n_max: 6, beta: ...} if the arcs show in the residual."},
    {"fit.stages", "[map] alone finds the best fit quickly"},
    {"fit.map", "more starts if fits disagree between seeds"},
};

static const char *comment_on(const crux_yaml *node) {
    crux_text path = {0};
    const char *comment = NULL;
    crux_yaml_append_path(&path, node);
    for (int i = 0; i < CRUX_LEN(comments); i++)
        if (strcmp(comments[i][0], crux_text_string(&path)) == 0) comment = comments[i][1];
    crux_text_free(&path);
    return comment;
}

static void append_entries(crux_text *text, const crux_yaml *map, const char *first_indent, const char *indent) {
    for (int i = 0; i < map->count; i++) {
        const crux_yaml *entry = map->items[i];
        const size_t start = text->length;
        crux_text_printf(text, "%s%s: ", i ? indent : first_indent, entry->key);
        crux_yaml_emit_flow(text, entry);
        const size_t width = text->length - start;
        if (comment_on(entry)) {
            crux_text_repeat(text, ' ', width + 2 < COMMENT_COLUMN ? COMMENT_COLUMN - width : 2);
            crux_text_printf(text, "# %s", comment_on(entry));
        }
        crux_text_append(text, "\n");
    }
}

static void append_hints(crux_text *text, const crux_yaml *data) {
    if (!crux_yaml_get(data, "psf")) crux_text_append(text, "  # psf: psf.fits\n");
    if (!crux_yaml_get(data, "exclude"))
        crux_text_printf(text, "%-*s# neighbours, as circles [x, y, r]\n", COMMENT_COLUMN,
                         "  # exclude: [[1.5, -2.0, 0.3]]");
}

crux_status lens_comment_model(crux_text *text, const char *plain) {
    crux_yaml *root = NULL;
    CRUX_TRY(crux_yaml_parse(&root, "model.yaml", plain, strlen(plain)));
    crux_text_append(text, "# A lens model to start from. Edit it, then run: crux-lens fit model.yaml -o fit\n");
    for (int s = 0; s < root->count; s++) {
        const crux_yaml *section = root->items[s];
        crux_text_append(text, "\n");
        if (comment_on(section)) crux_text_printf(text, "# %s\n", comment_on(section));
        crux_text_printf(text, "%s:\n", section->key);
        if (section->kind == CRUX_YAML_MAP) append_entries(text, section, "  ", "  ");
        for (int i = 0; section->kind == CRUX_YAML_LIST && i < section->count; i++)
            append_entries(text, section->items[i], "  - ", "    ");
        if (strcmp(section->key, "data") == 0) append_hints(text, section);
    }
    crux_yaml_destroy(&root);
    return crux_text_status(text);
}
