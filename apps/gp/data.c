/* SPDX-License-Identifier: BSD-3-Clause */
/* The model's own copy of the training rows, and the statistics of their columns. */
#include "apps/gp/data.h"

#include "apps/gp/algebra.h"
#include "base/number.h"
#include "base/size.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static crux_status refuse_cell(const char *name, int64_t row, double value, const char *wanted) {
    char number[CRUX_NUMBER_SIZE];
    return CRUX_FAIL(CRUX_ERR_INPUT, "%s is %s in row %" PRId64 "; it must be %s", CRUX_EXCERPT(name),
                     crux_format_double(number, value), row + 1, wanted);
}

static crux_status check_rows(const struct gp_data *data, int64_t first, int64_t rows, const double *x,
                              const double *y_error) {
    if (rows < 0 || (rows > 0 && !x)) return CRUX_FAIL(CRUX_ERR_INPUT, "x is missing, or has a negative count of rows");
    for (int64_t i = 0; i < rows; i++) {
        const double *row = x + i * data->columns;
        for (int k = 0; k < data->columns; k++)
            if (!isfinite(row[k])) return refuse_cell(data->names[k], first + i, row[k], "finite");
        if (y_error && !(y_error[i] >= 0 && isfinite(y_error[i] * y_error[i])))
            return refuse_cell("y_error", first + i, y_error[i], "a standard deviation, finite and not negative");
    }
    return CRUX_OK;
}

crux_status gp_check_rows(const struct gp_data *data, int64_t rows, const double *x, const double *y_error) {
    return check_rows(data, 0, rows, x, y_error);
}

static double *copy_of(const double *values, int64_t count) {
    double *copy = crux_allocate(count, sizeof *copy);
    return copy && count ? memcpy(copy, values, (size_t)count * sizeof *copy) : copy;
}

/* Sums are of differences from the first row, which `centre` has so far. That keeps the digits of time stamps. */
static crux_status measure_column(struct gp_data *data, int k) {
    const double first = data->centre[k];
    double least = first, most = first, sum = 0, squares = 0;
    for (int64_t i = 0; i < data->held; i++) {
        const double x = data->x[i * data->columns + k];
        least = fmin(least, x);
        most = fmax(most, x);
        sum += x - first;
    }
    data->centre[k] = first + gp_total(data->sharers, sum) / (double)data->rows;
    for (int64_t i = 0; i < data->held; i++) {
        const double d = data->x[i * data->columns + k] - data->centre[k];
        squares += d * d;
    }
    squares = gp_total(data->sharers, squares);
    most = gp_greatest(data->sharers, most);
    least = -gp_greatest(data->sharers, -least);
    data->range[k] = most - least;
    data->spread[k] = most > least ? sqrt(squares / (double)data->rows) : 1;
    if (data->spread[k] > 1e-100 && data->spread[k] < 1e100) return CRUX_OK;
    return CRUX_FAIL(CRUX_ERR_INPUT, "the spread of %s lies outside 1e-100 to 1e100: give it in other units",
                     CRUX_EXCERPT(data->names[k]));
}

crux_status gp_data_name(struct gp_data *data, const crux_gp_data *given) {
    *data = (struct gp_data){.columns = given->columns};
    CRUX_TRY(gp_names_copy(&data->names, given->columns, given->names));
    data->y_name = strdup(given->y_name ? given->y_name : "y");
    data->centre = crux_allocate(3 * (int64_t)data->columns, sizeof(double));
    if (!data->y_name || !data->centre) return CRUX_FAIL(CRUX_ERR_MEMORY, "out of memory");
    data->spread = data->centre + data->columns;
    data->range = data->spread + data->columns;
    return CRUX_OK;
}

static void measure_y(struct gp_data *data) {
    double least = INFINITY, most = -INFINITY, variance = 0;
    for (int64_t i = 0; i < data->held; i++) {
        least = data->y[i] < least ? data->y[i] : least;
        most = data->y[i] > most ? data->y[i] : most;
        if (data->y_error) variance += data->y_error[i] * data->y_error[i] / (double)data->rows;
    }
    most = gp_greatest(data->sharers, most);
    data->y_varies = most > -gp_greatest(data->sharers, -least);
    data->error_variance = gp_total(data->sharers, variance);
}

/* A sum of the rows' hashes. It crosses the ranks in halves, which doubles add exactly. */
static void take_digest(struct gp_data *data) {
    uint64_t sum = 0;
    for (int64_t i = 0; i < data->held; i++) {
        uint64_t hash = gp_mix_in(1, (double)(data->first + i));
        for (int k = 0; k < data->columns; k++) hash = gp_mix_in(hash, data->x[i * data->columns + k]);
        sum += gp_mix_in(gp_mix_in(hash, data->y[i]), data->y_error ? data->y_error[i] : -1);
    }
    double halves[] = {(double)(sum >> 32), (double)(uint32_t)sum};
    gp_sum_shares(data->sharers, halves, CRUX_LEN(halves));
    data->digest = ((uint64_t)halves[0] << 32) + (uint64_t)halves[1];
}

/* Not collective. `errors` says that some share has them. */
static crux_status copy_rows(struct gp_data *data, const crux_gp_data *given, bool errors) {
    int64_t cells;
    if (!crux_size_multiply(data->held, data->columns, &cells)) return CRUX_FAIL(CRUX_ERR_INPUT, "x has too many rows");
    if (data->held > 0 && !given->y) return CRUX_FAIL(CRUX_ERR_INPUT, "y is missing");
    if (data->held > 0 && errors && !given->y_error)
        return CRUX_FAIL(CRUX_ERR_INPUT, "y_error is missing from a share");
    CRUX_TRY(check_rows(data, data->first, given->rows, given->x, given->y_error));
    for (int64_t i = 0; i < given->rows; i++)
        if (!isfinite(given->y[i])) return refuse_cell(data->y_name, data->first + i, given->y[i], "finite");

    data->x = copy_of(given->x, cells);
    data->y = copy_of(given->y, data->held);
    if (errors) data->y_error = copy_of(given->y_error, data->held);
    if (!data->x || !data->y || (errors && !data->y_error))
        return CRUX_FAIL(CRUX_ERR_MEMORY, "out of memory for a copy of %" PRId64 " rows", data->held);
    return CRUX_OK;
}

crux_status gp_data_copy(struct gp_data *data, const crux_gp_data *given, crux_group *sharers) {
    *data = (struct gp_data){0};
    int64_t first, rows;
    CRUX_TRY(gp_line_up(sharers, given->rows, &first, &rows));
    if (rows < 2 && sharers && gp_is_dry(sharers)) rows = 2; /* The other shares are not known. */
    if (rows < 2) return CRUX_FAIL(CRUX_ERR_INPUT, "a fit needs at least 2 rows, not %" PRId64, rows);
    const bool errors = gp_greatest(sharers, given->y_error != NULL) > 0;
    const bool narrower = gp_greatest(sharers, given->columns) > given->columns;
    CRUX_TRY(gp_agree(sharers, narrower ? CRUX_FAIL(CRUX_ERR_INPUT, "the shares of x differ in their columns")
                                        : gp_data_name(data, given)));
    data->rows = rows;
    data->sharers = sharers;
    data->first = first;
    data->held = given->rows;
    CRUX_TRY(gp_agree(sharers, copy_rows(data, given, errors)));
    gp_fetch_row(data, 0, data->centre);
    for (int k = 0; k < data->columns; k++) CRUX_TRY(measure_column(data, k));
    measure_y(data);
    take_digest(data);
    return CRUX_OK;
}

void gp_data_free(struct gp_data *data) {
    gp_names_free(data->names, data->columns);
    free(data->y_name);
    free(data->x);
    free(data->y);
    free(data->y_error);
    free(data->centre);
    *data = (struct gp_data){0};
}
