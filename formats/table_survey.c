/* SPDX-License-Identifier: BSD-3-Clause */
/* What only all of a table's rows can show: its number of columns, a row that does not fit, and a row of totals. */
#include "formats/table_private.h"

#include "base/ascii.h"
#include "base/size.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool has_label(const crux_cells *cells, const crux_row *row) {
    static const char *const labels[] = {"total", "totals", "total:", "grand total", "sum", "summe", "gesamt"};
    for (uint32_t k = 0; k < row->used; k++)
        if (crux_is_one_of(crux_cell_at(cells, row, k), labels, CRUX_LEN(labels))) return true;
    return false;
}

/* A short row just lacks its last values, except between spaces, where any of them might be the one missing. */
static crux_status survey_rows(void *data, const crux_table *piece) {
    crux_survey *survey = data;
    const crux_cells *cells = &piece->cells;
    const uint32_t fields = survey->top.count;
    for (int64_t i = 0; i < cells->row_count; i++) {
        const crux_row *row = &cells->rows[i];
        if (row->used > survey->columns && row->used <= fields) survey->columns = row->used;
        if (survey->misfit.line || (row->used <= fields && (piece->separator != ' ' || row->count >= fields))) continue;
        survey->misfit.line = crux_table_line(piece, i);
        survey->misfit.used = row->used;
        survey->misfit.shown = row->used > fields ? fields : row->count - 1;
        crux_excerpt(survey->misfit.cell, crux_cell_at(cells, row, survey->misfit.shown));
    }
    survey->rows += cells->row_count;
    survey->commas = survey->commas || (cells->length > 0 && memchr(cells->text, ',', cells->length));
    if (cells->row_count > 0) survey->ends_in_label = has_label(cells, &cells->rows[cells->row_count - 1]);
    return CRUX_OK;
}

crux_status crux_table_survey(const crux_table *table, crux_survey *survey) {
    survey->columns = survey->top.used; /* Separators that merely end each row make no column. */
    return crux_table_scan(table, survey_rows, survey);
}

crux_status crux_table_check_widths(const crux_table *table, const crux_survey *survey) {
    const int64_t line = survey->misfit.line;
    if (line == 0) return CRUX_OK;
    const char *mend = "name every column, and quote any text that holds the separator";
    if (table->separator == ',') mend = "name every column, and quote any text or number that holds a comma";
    if (survey->misfit.used <= survey->top.count) mend = "between spaces, write NA where there is no value";
    return CRUX_FAIL(CRUX_ERR_INPUT,
                     "%s:%" PRId64 ": line %" PRId64 " has %u fields but the %s has %u (column %u has '%s'); %s",
                     table->path, line, line, survey->misfit.used, table->has_header ? "header" : "first row",
                     survey->top.count, survey->misfit.shown + 1, survey->misfit.cell, mend);
}

struct totals {
    int64_t last_row;
    double *sum; /* By column. */
};

static crux_status sum_rows(void *data, const crux_table *piece) {
    const struct totals *totals = data;
    for (int64_t i = 0; i < piece->cells.row_count; i++)
        for (int k = 0; k < piece->column_count && (uint32_t)k < piece->cells.rows[i].used; k++) {
            const char *cell = crux_cell_at(&piece->cells, &piece->cells.rows[i], (uint32_t)k);
            char buffer[CRUX_CELL_NUMBER_SIZE];
            double value = 0;
            if (!crux_cell_number(&piece->columns[k], cell, buffer, &value) || value == 0) continue;
            if (piece->rows_before + i == totals->last_row && fabs(value - totals->sum[k]) <= 1e-3 * fabs(value))
                return CRUX_TABLE_FAIL(piece, i, k,
                                       "the total of the rows above; delete this line, or start it with #");
            totals->sum[k] += value;
        }
    return CRUX_OK;
}

/* With its label in an unused column, a spreadsheet's row of totals would pass for one wild measurement. */
crux_status crux_table_check_totals(const crux_table *table, const crux_survey *survey) {
    if (survey->rows < 3 || !survey->ends_in_label) return CRUX_OK;
    struct totals totals = {survey->rows - 1, crux_allocate(table->column_count, sizeof(double))};
    const crux_status status = totals.sum ? crux_table_scan(table, sum_rows, &totals) : CRUX_ERR_MEMORY;
    free(totals.sum);
    return status;
}
