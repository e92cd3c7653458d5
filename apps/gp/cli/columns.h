/* SPDX-License-Identifier: BSD-3-Clause */
/* How a table's columns become x and y: the part of the model file that the library does not see. */
#ifndef CRUX_APPS_GP_CLI_COLUMNS_H
#define CRUX_APPS_GP_CLI_COLUMNS_H

#include "apps/common/run.h"
#include "formats/table.h"
#include "formats/yaml.h"

/** The column that the key `date` adds to a table. */
#define GP_DATE_COLUMN "date"

/** The keys of the model file that are described here. */
enum { GP_COLUMN_KEYS = 8 };
extern const char *const gp_column_keys[GP_COLUMN_KEYS];

typedef struct gp_names {
    const char **name;
    int count;
} gp_names;

/** A date is epoch + (seconds since 1970) / seconds. */
typedef struct gp_time_unit {
    double epoch, seconds;
} gp_time_unit;

/** The texts belong to the settings that were parsed. */
typedef struct gp_columns {
    gp_names x;              /**< None, like a NULL `y`, until they are chosen. */
    const char *y, *y_error; /**< `y_error` may be NULL. */
    bool *is_date;           /**< For each x: whether the training table had dates. */
    gp_time_unit time_unit;
    bool log; /**< The model is of ln y. */
    gp_names missing;
    gp_names date_parts; /**< The columns that make up GP_DATE_COLUMN, if any. */
    const char *date_format;
    const crux_yaml *where; /**< A map from column to values, or NULL. */
} gp_columns;

/** Replaces what `columns`, which starts zeroed, held before. */
crux_status gp_columns_parse(gp_columns *columns, const crux_yaml *settings);
void gp_columns_free(gp_columns *columns);

/** If the settings lack `x` or `y`, takes them from the table, says so, and writes them into the settings. */
crux_status gp_columns_choose(crux_run *run, gp_columns *columns, crux_yaml *settings, const crux_table *table);

/** A scalar or a list of scalars. The caller frees `names->name`. */
crux_status gp_names_parse(gp_names *names, const crux_yaml *node);

static inline double gp_time_from_seconds(gp_time_unit unit, double seconds) {
    return unit.epoch + seconds / unit.seconds;
}
static inline double gp_time_to_seconds(gp_time_unit unit, double time) { return (time - unit.epoch) * unit.seconds; }

#endif
