/* SPDX-License-Identifier: BSD-3-Clause */
/* Rows of numbers in the model's units, from a table or on a grid. */
#ifndef CRUX_APPS_GP_CLI_ROWS_H
#define CRUX_APPS_GP_CLI_ROWS_H

#include "apps/gp/cli/columns.h"

#define GP_MAX_GRID_ROWS 20000000

/** What a table is read for, which decides the columns that it must have. */
typedef enum gp_purpose { GP_TO_FIT, GP_TO_SCORE, GP_TO_TEST, GP_TO_PREDICT, GP_TO_SAMPLE, GP_TO_INDUCE } gp_purpose;

typedef struct gp_axis {
    double low, high;
    int64_t count;
} gp_axis;

/** Start from zero. */
typedef struct gp_rows {
    int64_t count; /**< The rows that have every value that their purpose needs. */
    int64_t total; /**< Those, and the rest. */
    /** If set before the table is opened or the grid made, each of these ranks has only its share, and opening and
     *  converting are collective. */
    crux_group *sharers;
    int64_t used, skipped; /**< Over all the shares. */
    int columns;
    double *x;       /**< count x columns */
    double *y;       /**< ln y under `transform: log`. NULL if not read; NaN in a test row that cannot be scored. */
    double *y_error; /**< NULL if not read. In the table's units; but when fitting, in those of `y` above. */

    crux_table *table; /**< Where they came from, with each one's row in it, ... */
    int64_t *source;
    gp_axis *grid; /**< ... or an axis for each column; the last varies fastest. */
} gp_rows;

/** crux_agree() among the sharers, if there are any. */
crux_status gp_rows_agree(const gp_rows *rows, crux_status status);
/** Reads `rows->table`, and applies `where` and `date` to it. */
crux_status gp_rows_open(gp_rows *rows, const gp_columns *columns, const char *path, gp_purpose purpose);
/** Converts the table's cells. When fitting, it sets `columns->is_date`. */
crux_status gp_rows_convert(crux_run *run, gp_rows *rows, gp_columns *columns, gp_purpose purpose);
/** Both of the above. */
crux_status gp_rows_read(crux_run *run, gp_rows *rows, gp_columns *columns, const char *path, gp_purpose purpose);
void gp_rows_free(gp_rows *rows);

/** The grid over one axis for each column. */
crux_status gp_rows_on_grid(gp_rows *rows, const gp_columns *columns, const gp_axis *axes);
/** The same from the text of --grid. */
crux_status gp_rows_parse_grid(gp_rows *rows, const gp_columns *columns, const char *text);
/** A date of the grid in seconds since 1970, without the rounding errors of the time unit. */
double gp_grid_seconds(gp_time_unit unit, gp_axis axis, double time);

/** The rows of a verb that takes `DIR TABLE` or `DIR --grid`. */
crux_status gp_rows_from_arguments(crux_run *run, gp_rows *rows, gp_columns *columns, gp_purpose purpose);
#define GP_GRID_FLAG                                                                                                   \
    { .name = "grid", .value = "LO:HI:N[,...]", .help = "N even steps along each x column, in place of a table" }

#endif
