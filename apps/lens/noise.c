/* SPDX-License-Identifier: BSD-3-Clause */
/* The noise: a background from a map, a number or the image's border, and the photon noise of an exposure time. */
#include "apps/lens/model.h"

#include "base/size.h"

#include <math.h>
#include <stdlib.h>

typedef enum form { MAP, VARIANCE, WEIGHT, BACKGROUND_RMS, FORMS } form;

/* The forms, and then the other keys. */
static const char *const keys[] = {"map", "variance", "weight", "background_rms", "exposure_time", "variance_from"};

static bool is_not_positive(double value) { return !(value > 0 && isfinite(value)); }

static crux_status fill(const crux_lens_model *lens, double value, double **values) {
    *values = crux_allocate(lens_pixels(lens), sizeof **values);
    for (int64_t p = 0; *values && p < lens_pixels(lens); p++) (*values)[p] = value;
    return *values ? CRUX_OK : CRUX_ERR_MEMORY;
}

static crux_status read_number_or_map(crux_lens_model *lens, const crux_yaml *node, double **values) {
    double number = 0;
    if (!lens_is_number(node)) return lens_read_map(lens, node, values);
    CRUX_TRY(lens_read_positive(node, &number));
    return fill(lens, number, values);
}

/* ---- background_rms: auto ---- */

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Drops what lies over 3 standard deviations from the median, until nothing does. */
static double clipped_deviation(double *values, int64_t count) {
    const double kept_share = 0.98485; /* Of the deviation of a Gaussian that is clipped so. */
    qsort(values, (size_t)count, sizeof *values, compare);
    double deviation = 0;
    for (int64_t before = 0, pass = 0; count != before && pass < 100; pass++) {
        double mean = 0, squares = 0;
        for (int64_t i = 0; i < count; i++) mean += values[i] / (double)count;
        for (int64_t i = 0; i < count; i++) squares += (values[i] - mean) * (values[i] - mean);
        deviation = values[0] < values[count - 1] ? sqrt(squares / (double)(count - 1)) : 0;
        const double median = values[count / 2];
        for (before = count; values[0] < median - 3 * deviation; count--) values++;
        while (values[count - 1] > median + 3 * deviation) count--;
    }
    return deviation / kept_share;
}

/* The border is a tenth of the shorter side wide. An exact 0 is how mosaics mark where they have no data. */
static crux_status measure_border(crux_lens_model *lens, const crux_yaml *node, const bool *sky, double *rms) {
    enum { FEWEST = 20 };
    const int64_t ny = lens->setup.ny, nx = lens->setup.nx, width = (int64_t)fmax(2, (double)(ny < nx ? ny : nx) / 10);
    if (!lens->image) return LENS_FAIL(node, "`auto` needs data.image; give a number");
    double *values = crux_allocate(2 * width * (ny + nx), sizeof *values);
    if (!values) return CRUX_ERR_MEMORY;
    int64_t count = 0;
    for (int64_t j = 0; j < ny; j++)
        for (int64_t i = 0; i < nx; i++) {
            const double value = lens->image[j * nx + i];
            const bool in_border = j < width || j >= ny - width || i < width || i >= nx - width;
            if (in_border && sky[j * nx + i] && isfinite(value) && value != 0) values[count++] = value;
        }
    *rms = count >= FEWEST ? clipped_deviation(values, count) : 0;
    free(values);
    if (is_not_positive(*rms))
        return LENS_FAIL(node, "`auto` finds no noise in the border of the image (%d pixels with data); give a number",
                         (int)count);
    lens_say(&lens->notes, node, "%.6g, from %d pixels of the image's border", *rms, (int)count);
    return CRUX_OK;
}

/* ---- The variance ---- */

static crux_status read_background(crux_lens_model *lens, const crux_yaml *node, form kind, const bool *sky) {
    if (kind == BACKGROUND_RMS) {
        double rms = 0;
        if (!crux_yaml_is(node, "auto") && !lens_is_number(node))
            return LENS_FAIL(node, "it must be a number or `auto`; a file goes under `map`, `variance` or `weight`");
        CRUX_TRY(lens_is_number(node) ? lens_read_positive(node, &rms) : measure_border(lens, node, sky, &rms));
        return fill(lens, rms * rms, &lens->background);
    }
    CRUX_TRY(read_number_or_map(lens, node, &lens->background));
    double *values = lens->background;
    for (int64_t p = 0; kind == WEIGHT && p < lens_pixels(lens); p++) lens->used[p] &= values[p] != 0;
    CRUX_TRY(lens_refuse_pixels(lens, node, values, is_not_positive,
                                kind == WEIGHT ? "a NaN, an infinity or a weight below 0"
                                               : "a NaN, an infinity or a noise <= 0"));
    for (int64_t p = 0; p < lens_pixels(lens); p++)
        values[p] = is_not_positive(values[p]) ? NAN
                    : kind == MAP              ? values[p] * values[p]
                    : kind == WEIGHT           ? 1 / values[p]
                                               : values[p];
    return CRUX_OK;
}

/* Squares of such numbers would leave the range of the arithmetic, and every point would get logp = -inf. */
static crux_status check_range(const crux_lens_model *lens, const crux_yaml *node) {
    const bool single = lens->setup.precision == CRUX_FLOAT32;
    const double limit = single ? 1e34 : 1e290;
    for (int64_t p = 0; p < lens_pixels(lens); p++)
        if (lens->used[p] && !(lens->background[p] > 1 / limit && lens->background[p] < limit))
            return LENS_FAIL(node, "a used pixel has a noise of %g, which is beyond %s precision; rescale the data%s",
                             sqrt(lens->background[p]), single ? "single" : "double",
                             single ? ", or set numerics.precision to double" : "");
    return CRUX_OK;
}

static crux_status read_exposure(crux_lens_model *lens, const crux_yaml *node) {
    CRUX_TRY(read_number_or_map(lens, node, &lens->shot));
    CRUX_TRY(lens_refuse_pixels(lens, node, lens->shot, is_not_positive, "a NaN, an infinity or a time <= 0"));
    for (int64_t p = 0; p < lens_pixels(lens); p++)
        lens->shot[p] = is_not_positive(lens->shot[p]) ? 0 : 1 / lens->shot[p];
    return CRUX_OK;
}

static crux_status choose_form(const crux_yaml *noise, form *kind) {
    *kind = FORMS;
    if (noise->kind == CRUX_YAML_SCALAR)
        return LENS_FAIL(noise, "say what it is, as in {%s: %s}", lens_is_number(noise) ? "background_rms" : "map",
                         CRUX_EXCERPT(noise->text));
    CRUX_TRY(crux_yaml_check_keys(noise, keys, CRUX_LEN(keys)));
    for (form f = MAP; f < FORMS; f++) {
        if (!crux_yaml_get(noise, keys[f])) continue;
        if (*kind != FORMS)
            return LENS_FAIL(noise, "it has both '%s' and '%s'; keep one, or set the other to null", keys[*kind],
                             keys[f]);
        *kind = f;
    }
    return *kind != FORMS ? CRUX_OK : LENS_FAIL(noise, "give one of map (sigma), variance, weight and background_rms");
}

static crux_status assemble(crux_lens_model *lens, bool from_data) {
    lens->variance = crux_allocate(lens_pixels(lens), sizeof *lens->variance);
    lens->sigma = crux_allocate(lens_pixels(lens), sizeof *lens->sigma);
    if (!lens->variance || !lens->sigma) return CRUX_ERR_MEMORY;
    for (int64_t p = 0; p < lens_pixels(lens); p++) {
        const double photons = lens->shot && lens->image ? fmax(lens->image[p], 0) * lens->shot[p] : 0;
        lens->sigma[p] = sqrt(lens->background[p] + photons);
        lens->variance[p] = lens->background[p] + (from_data ? photons : 0);
    }
    lens->setup.variance = lens->variance;
    lens->setup.shot = from_data ? NULL : lens->shot;
    return CRUX_OK;
}

crux_status lens_read_noise(crux_lens_model *lens, const crux_yaml *data, const bool *sky) {
    static const char *const origins[] = {"model", "data"};
    const crux_yaml *noise = crux_yaml_get(data, "noise");
    const crux_yaml *exposure = crux_yaml_get(noise, "exposure_time"), *origin = crux_yaml_get(noise, "variance_from");
    form kind = FORMS;
    int from_data = lens->linear > 0;
    if (!noise) return CRUX_OK;
    CRUX_TRY(choose_form(noise, &kind));
    CRUX_TRY(crux_yaml_choice(origin, origins, CRUX_LEN(origins), &from_data));
    if (!from_data && lens->linear > 0)
        return LENS_FAIL(origin, "`model` cannot go with `amp: linear`, which needs the variance first; write `data`");
    if (exposure && kind == MAP)
        return LENS_FAIL(exposure, "a `map` of sigma holds the photon noise already; exposure_time goes with "
                                   "variance, weight or background_rms");
    const crux_yaml *background = crux_yaml_get(noise, keys[kind]);
    CRUX_TRY(read_background(lens, background, kind, sky));
    CRUX_TRY(check_range(lens, background));
    if (exposure) CRUX_TRY(read_exposure(lens, exposure));
    return assemble(lens, from_data);
}
