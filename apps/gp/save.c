/* SPDX-License-Identifier: BSD-3-Clause */
/* The fitted model as a safetensors file, in the units of the data. doc/gp-equations.md describes it. */
#include "apps/gp/model.h"

#include "base/number.h"
#include "base/size.h"
#include "formats/safetensors.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FORMAT = 1, KEY_SIZE = 48, OTHER_KEYS = 8 };
static const char content[] = "crux-gp model";

static const char *numbered(char key[KEY_SIZE], const char *stem, int64_t number) {
    snprintf(key, KEY_SIZE, "%s.%" PRId64, stem, number);
    return key;
}

/* ---- Writing ---- */

struct writer {
    int pairs;
    crux_safetensors_pair *pair;
    char (*key)[KEY_SIZE];
    crux_text kernel, noise;
    double *diagonal;
};

static void put(struct writer *w, const char *key, const char *value) {
    w->pair[w->pairs++] = (crux_safetensors_pair){key, value};
}

static void put_numbered(struct writer *w, const char *stem, int64_t number, const char *value) {
    put(w, numbered(w->key[w->pairs], stem, number), value);
}

/* D = noise + y_error^2 + white. */
static void fill_diagonal(const crux_gp_model *gp, double *diagonal) {
    const struct gp_data *data = &gp->data;
    const crux_gp_program *program = gp_compile(gp->prior.kernel, data->centre, 1);
    for (int64_t i = 0; i < data->rows; i++)
        diagonal[i] = gp->prior.noise.value.number + (data->y_error ? data->y_error[i] * data->y_error[i] : 0) +
                      gp_program_white(program, data->x + i * data->columns);
}

static crux_status write_model(struct writer *w, const crux_gp_model *gp, const char *path) {
    const struct gp_data *data = &gp->data;
    const int64_t pairs = OTHER_KEYS + GP_OPTIONS + data->columns + 2 * gp->notes;
    w->pair = crux_allocate(pairs, sizeof *w->pair);
    w->key = crux_allocate(pairs, sizeof *w->key);
    w->diagonal = crux_allocate(data->rows, sizeof *w->diagonal);
    gp_print_option(&w->kernel, gp, GP_OPTION_KERNEL);
    gp_print_option(&w->noise, gp, GP_OPTION_NOISE);
    if (!w->pair || !w->key || !w->diagonal) return CRUX_ERR_MEMORY;
    CRUX_TRY(crux_text_status(&w->kernel));
    CRUX_TRY(crux_text_status(&w->noise));

    char seed[CRUX_NUMBER_SIZE];
    snprintf(seed, sizeof seed, "%" PRIu64, gp->seed);
    put(w, "content", content);
    put(w, "seed", seed);
    put(w, "y", data->y_name);
    for (int k = 0; k < data->columns; k++) put_numbered(w, "x", k, data->names[k]);
    for (int i = 0; i < GP_OPTIONS; i++)
        put(w, crux_gp_option_at(i)->key,
            i == GP_OPTION_KERNEL  ? w->kernel.data
            : i == GP_OPTION_NOISE ? w->noise.data
                                   : gp->setting[i].text);
    for (int64_t i = 0; i < gp->notes; i++) {
        put_numbered(w, "note_key", i, gp->note[i].key);
        put_numbered(w, "note_text", i, gp->note[i].text);
    }

    int coefficients;
    const double *beta = crux_gp_mean_coefficients(gp, &coefficients);
    fill_diagonal(gp, w->diagonal);
    const crux_safetensors_array arrays[] = {
        {"x", CRUX_FLOAT64, 2, {data->rows, data->columns}, data->x},
        {"y", CRUX_FLOAT64, 1, {data->rows}, data->y},
        {"D", CRUX_FLOAT64, 1, {data->rows}, w->diagonal},
        {"alpha", CRUX_FLOAT64, 1, {data->rows}, gp->fit.alpha},
        {"beta", CRUX_FLOAT64, 1, {coefficients}, beta},
        {"centred_mean", CRUX_FLOAT64, 1, {1 + data->columns}, gp->fit.mean},
        {"log_likelihood", CRUX_FLOAT64, 1, {1}, &gp->report.log_likelihood},
        {"jitter", CRUX_FLOAT64, 1, {1}, &gp->report.jitter},
        {"y_error", CRUX_FLOAT64, 1, {data->rows}, data->y_error}, /* Last, since it may be absent. */
    };
    return crux_safetensors_write(path, FORMAT, arrays, CRUX_LEN(arrays) - !data->y_error, w->pair, w->pairs);
}

crux_status crux_gp_save(const crux_gp_model *gp, const char *path) {
    CRUX_TRY(gp_require_fit(gp));
    struct writer w = {0};
    const crux_status status = !gp->group || crux_group_rank(gp->group) == 0 ? write_model(&w, gp, path) : CRUX_OK;
    free(w.pair);
    free(w.key);
    free(w.diagonal);
    crux_text_free(&w.kernel);
    crux_text_free(&w.noise);
    return gp->group ? crux_agree(gp->group, status) : status;
}

/* ---- Reading ---- */

struct reader {
    const char *path;
    crux_safetensors *file;
    double *values; /* x, y and y_error. */
    const char **names;
};

/* Puts the file's name before a message that lacks it. */
static crux_status in_file(const struct reader *r, crux_status status) {
    return status == CRUX_OK ? CRUX_OK : CRUX_FAIL(status, "%s: %s", r->path, crux_error_message());
}

static crux_status get(const struct reader *r, const char *key, const char **value) {
    *value = crux_safetensors_metadata(r->file, key);
    return *value ? CRUX_OK : CRUX_FAIL(CRUX_ERR_INPUT, "%s: the model lacks its '%s'", r->path, key);
}

static crux_status read_vector(const struct reader *r, const char *name, int64_t count, double *values) {
    CRUX_TRY(crux_safetensors_read(r->file, name, CRUX_FLOAT64, 1, &count, values));
    for (int64_t i = 0; i < count; i++)
        if (!isfinite(values[i])) return CRUX_FAIL(CRUX_ERR_INPUT, "%s: the model's '%s' is not finite", r->path, name);
    return CRUX_OK;
}

static crux_status read_settings(const struct reader *r, crux_gp_model *gp) {
    const char *text, *name;
    char key[KEY_SIZE];
    for (int i = 0; i < GP_OPTIONS; i++) {
        CRUX_TRY(get(r, crux_gp_option_at(i)->key, &text));
        CRUX_TRY(in_file(r, crux_gp_set_option(gp, crux_gp_option_at(i)->key, text)));
    }
    CRUX_TRY(get(r, "seed", &text));
    if (!crux_parse_uint64(text, &gp->seed)) return CRUX_FAIL(CRUX_ERR_INPUT, "%s: the seed is no number", r->path);
    for (int64_t i = 0; (name = crux_safetensors_metadata(r->file, numbered(key, "note_key", i))); i++) {
        CRUX_TRY(get(r, numbered(key, "note_text", i), &text));
        CRUX_TRY(crux_gp_set_note(gp, name, text));
    }
    return CRUX_OK;
}

static crux_status read_data(struct reader *r, crux_gp_model *gp) {
    const crux_safetensors_entry *x = crux_safetensors_find(r->file, "x");
    if (!x || x->dims != 2 || x->shape[0] < 2 || x->shape[1] < 1 || x->shape[1] > CRUX_GP_MAX_COLUMNS)
        return CRUX_FAIL(CRUX_ERR_INPUT, "%s: the model lacks its rows", r->path);
    crux_gp_data data = {.rows = x->shape[0], .columns = (int)x->shape[1]};
    r->values = crux_allocate(data.rows, (size_t)(data.columns + 2) * sizeof(double));
    r->names = (const char **)crux_allocate(data.columns, sizeof *r->names);
    if (!r->values || !r->names) return CRUX_ERR_MEMORY;
    double *y = r->values + data.rows * data.columns;
    double *y_error = crux_safetensors_find(r->file, "y_error") ? y + data.rows : NULL;
    CRUX_TRY(crux_safetensors_read(r->file, "x", CRUX_FLOAT64, 2, x->shape, r->values));
    CRUX_TRY(read_vector(r, "y", data.rows, y));
    if (y_error) CRUX_TRY(read_vector(r, "y_error", data.rows, y_error));

    char key[KEY_SIZE];
    for (int k = 0; k < data.columns; k++) CRUX_TRY(get(r, numbered(key, "x", k), &r->names[k]));
    CRUX_TRY(get(r, "y", &data.y_name));
    data.x = r->values;
    data.y = y;
    data.y_error = y_error;
    data.names = r->names;
    return in_file(r, crux_gp_set_data(gp, &data));
}

static crux_status read_fit(const struct reader *r, crux_gp_model *gp) {
    CRUX_TRY(gp_allocate_fit(gp));
    CRUX_TRY(read_vector(r, "alpha", gp->data.rows, gp->fit.alpha));
    CRUX_TRY(read_vector(r, "centred_mean", 1 + gp->data.columns, gp->fit.mean));
    CRUX_TRY(read_vector(r, "log_likelihood", 1, &gp->report.log_likelihood));
    CRUX_TRY(read_vector(r, "jitter", 1, &gp->report.jitter));
    gp_find_intercept(gp);
    gp_collect_warnings(gp);
    gp->report.timing.optimize = 0;
    gp->warm = true;
    return CRUX_OK;
}

static crux_status read_model(struct reader *r, crux_gp_model **gp, crux_group *group) {
    CRUX_TRY(crux_safetensors_open(&r->file, r->path));
    CRUX_TRY(crux_safetensors_format(r->file, "fitted model", FORMAT, NULL));
    const char *found = crux_safetensors_metadata(r->file, "content");
    if (!found || strcmp(found, content) != 0)
        return CRUX_FAIL(CRUX_ERR_INPUT, "%s: not a model that crux-gp fitted", r->path);
    CRUX_TRY(crux_gp_create(gp, group));
    CRUX_TRY(read_settings(r, *gp));
    CRUX_TRY(read_data(r, *gp));
    return read_fit(r, *gp);
}

crux_status crux_gp_load(crux_gp_model **gp, crux_group *group, const char *path) {
    struct reader r = {.path = path};
    *gp = NULL;
    crux_status status = read_model(&r, gp, group);
    crux_safetensors_close(&r.file);
    free(r.values);
    free((void *)r.names);
    if (group) status = crux_agree(group, status);
    if (status != CRUX_OK) crux_gp_destroy(gp);
    return status;
}
