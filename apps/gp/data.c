/* SPDX-License-Identifier: BSD-3-Clause */
/* The model's own copy of the training rows, and the statistics of their columns. */
#include "apps/gp/data.h"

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

crux_status gp_check_rows(const struct gp_data *data, int64_t rows, const double *x, const double *y_error) {
    if (rows < 0 || (rows > 0 && !x)) return CRUX_FAIL(CRUX_ERR_INPUT, "x is missing, or has a negative count of rows");
    for (int64_t i = 0; i < rows; i++) {
        const double *row = x + i * data->columns;
        for (int k = 0; k < data->columns; k++)
            if (!isfinite(row[k])) return refuse_cell(data->names[k], i, row[k], "finite");
        if (y_error && !(y_error[i] >= 0 && isfinite(y_error[i] * y_error[i])))
            return refuse_cell("y_error", i, y_error[i], "a standard deviation, finite and not negative");
    }
    return CRUX_OK;
}

static double *copy_of(const double *values, int64_t count) {
    double *copy = crux_allocate(count, sizeof *copy);
    return copy ? memcpy(copy, values, (size_t)count * sizeof *copy) : NULL;
}

/* Sums are of differences from the first row, which keeps the digits of time stamps. */
static crux_status measure_column(struct gp_data *data, int k) {
    const double *x = data->x + k, first = x[0];
    double least = first, most = first, sum = 0, squares = 0;
    for (int64_t i = 0; i < data->rows; i++) {
        least = fmin(least, x[i * data->columns]);
        most = fmax(most, x[i * data->columns]);
        sum += x[i * data->columns] - first;
    }
    data->centre[k] = first + sum / (double)data->rows;
    for (int64_t i = 0; i < data->rows; i++) {
        const double d = x[i * data->columns] - data->centre[k];
        squares += d * d;
    }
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

crux_status gp_data_copy(struct gp_data *data, const crux_gp_data *given) {
    *data = (struct gp_data){0};
    if (given->rows < 2) return CRUX_FAIL(CRUX_ERR_INPUT, "a fit needs at least 2 rows, not %" PRId64, given->rows);
    CRUX_TRY(gp_data_name(data, given));
    data->rows = given->rows;
    int64_t cells;
    if (!crux_size_multiply(data->rows, data->columns, &cells)) return CRUX_FAIL(CRUX_ERR_INPUT, "x has too many rows");
    if (!given->y) return CRUX_FAIL(CRUX_ERR_INPUT, "y is missing");
    CRUX_TRY(gp_check_rows(data, given->rows, given->x, given->y_error));
    for (int64_t i = 0; i < given->rows; i++)
        if (!isfinite(given->y[i])) return refuse_cell(data->y_name, i, given->y[i], "finite");

    data->x = copy_of(given->x, cells);
    data->y = copy_of(given->y, data->rows);
    if (given->y_error) data->y_error = copy_of(given->y_error, data->rows);
    if (!data->x || !data->y || (given->y_error && !data->y_error))
        return CRUX_FAIL(CRUX_ERR_MEMORY, "out of memory for a copy of %" PRId64 " rows", data->rows);
    for (int k = 0; k < data->columns; k++) CRUX_TRY(measure_column(data, k));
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
