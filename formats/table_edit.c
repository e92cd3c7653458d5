/* SPDX-License-Identifier: BSD-3-Clause */
/* Changing a table: a column of dates made from others, and a choice of rows. */
#include "formats/table_private.h"

#include "base/size.h"
#include "base/suggest.h"
#include "formats/date.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* False if a part is missing. */
static bool join_cells(const crux_table *table, int64_t row, const int *columns, int count, crux_text *joined) {
    crux_text_clear(joined);
    for (int i = 0; i < count; i++) {
        char scratch[CRUX_NUMBER_SIZE];
        const char *cell = crux_table_cell(table, row, columns[i], scratch);
        if (crux_table_kind_of(table, cell) == CRUX_COLUMN_EMPTY) return false;
        if (i > 0) crux_text_append(joined, " ");
        crux_text_append(joined, cell);
    }
    return true;
}

static crux_status read_dates(const crux_table *table, const int *columns, int count, const char *format,
                              crux_text *joined, double *seconds) {
    for (int64_t row = 0; row < crux_table_rows(table); row++) {
        seconds[row] = NAN;
        if (!join_cells(table, row, columns, count, joined)) continue;
        CRUX_TRY(crux_text_status(joined));
        const char *text = crux_text_string(joined);
        if (format && !crux_parse_date_as(text, format, &seconds[row]))
            return CRUX_TABLE_FAIL(table, row, columns[0], "'%s' is not a date in the format '%s'", CRUX_EXCERPT(text),
                                   CRUX_EXCERPT(format));
        if (!format && !crux_parse_date(text, &seconds[row]))
            return CRUX_TABLE_FAIL(table, row, columns[0],
                                   "'%s' is not an ISO date such as 1958-03-29 12:00; give its format, such as "
                                   "\"%%d/%%m/%%Y %%H:%%M\"",
                                   CRUX_EXCERPT(text));
    }
    return CRUX_OK;
}

crux_status crux_table_add_dates(crux_table *table, const char *name, const char *const *columns, int count,
                                 const char *format) {
    if (count < 1) return CRUX_FAIL(CRUX_ERR_INPUT, "a date needs at least one column");
    if (format) CRUX_TRY(crux_check_date_format(format));
    int64_t capacity = table->column_count;
    if (!crux_reserve(&table->columns, &capacity, capacity + 1, sizeof *table->columns)) return CRUX_ERR_MEMORY;

    crux_column dates = {
        .name = strdup(name), .values = crux_allocate(crux_table_rows(table), sizeof(double)), .added = true};
    int *parts = crux_allocate(count, sizeof *parts);
    crux_text joined = {0};
    crux_status status = dates.name && dates.values && parts ? CRUX_OK : CRUX_FAIL(CRUX_ERR_MEMORY, "out of memory");
    for (int i = 0; i < count && status == CRUX_OK; i++) status = crux_table_column(table, columns[i], &parts[i]);
    if (status == CRUX_OK) status = read_dates(table, parts, count, format, &joined, dates.values);
    if (status == CRUX_OK) {
        table->columns[table->column_count++] = dates;
    } else {
        free(dates.name);
        free(dates.values);
    }
    crux_text_free(&joined);
    free(parts);
    return status;
}

static bool equals(const crux_table *table, int column, const char *cell, const char *value) {
    if (crux_same_name(cell, value)) return true;
    int64_t first = 0, second = 0; /* Long identifiers would be equal as doubles. */
    if (!strpbrk(cell, ".,") && crux_parse_int64(cell, &first) && crux_parse_int64(value, &second))
        return first == second;
    char buffer[CRUX_CELL_NUMBER_SIZE];
    double a = 0, b = 0;
    if (crux_cell_may_be_number(value, &b) && crux_cell_number(&table->columns[column], cell, buffer, &a))
        return a == b || (table->single_precision && a == (float)b);
    return crux_parse_date(value, &b) && crux_parse_date(cell, &a) && a == b;
}

static crux_status refuse_choice(const crux_table *table, int column, const char *const *values, int count) {
    enum { SHOWN = 10 };
    char seen[SHOWN][CRUX_EXCERPT_SIZE];
    const char *names[SHOWN];
    int distinct = 0;
    for (int64_t row = 0; row < crux_table_rows(table) && distinct < SHOWN; row++) {
        char scratch[CRUX_NUMBER_SIZE];
        names[distinct] = crux_excerpt(seen[distinct], crux_table_cell(table, row, column, scratch));
        int earlier = 0;
        while (strcmp(names[earlier], names[distinct]) != 0) earlier++;
        distinct += earlier == distinct;
    }
    crux_text message = {0};
    crux_text_names(&message, values, count);
    crux_text_printf(&message, " in column '%s'; its values %s ", CRUX_EXCERPT(table->columns[column].name),
                     distinct < SHOWN && !table->is_share ? "are" : "include");
    crux_text_names(&message, names, distinct);
    if (count == 1) crux_text_suggest(&message, values[0], names, distinct);
    crux_error_set("%s: no row has %s", table->path, crux_text_string(&message));
    crux_text_free(&message);
    return CRUX_ERR_INPUT;
}

crux_status crux_table_keep(crux_table *table, int column, const char *const *values, int count) {
    if (crux_table_rows(table) == 0) return CRUX_FAIL(CRUX_ERR_INPUT, "%s has no rows", table->path);
    int64_t kept = 0;
    for (int64_t row = 0; row < crux_table_rows(table); row++) {
        char scratch[CRUX_NUMBER_SIZE];
        const char *cell = crux_table_cell(table, row, column, scratch);
        int i = 0;
        while (i < count && !equals(table, column, cell, values[i])) i++;
        if (i == count) continue;
        for (int k = 0; k < table->column_count; k++)
            if (table->columns[k].values) table->columns[k].values[kept] = table->columns[k].values[row];
        table->cells.rows[kept++] = table->cells.rows[row];
    }
    const crux_status status = kept > 0 ? CRUX_OK : refuse_choice(table, column, values, count);
    if (kept > 0 || table->is_share) table->cells.row_count = kept;
    return status;
}
