/* SPDX-License-Identifier: BSD-3-Clause */
/* Splitting text into rows and cells: RFC 4180, lenient about spaces and stray quotes. */
#include "formats/table_private.h"

#include "base/ascii.h"
#include "base/size.h"

#include <stdlib.h>
#include <string.h>

struct cursor {
    const char *at;
    uint32_t line;
    char separator;
};

bool crux_is_comment(const char *line) {
    static const char *const spreadsheet_errors[] = {"#N/A",  "#DIV/0!", "#VALUE!", "#REF!",
                                                     "#NUM!", "#NAME?",  "#NULL!"};
    while (*line == ' ') line++;
    if (*line != '#') return *line == '`' && strncmp(line, "```", 3) == 0;
    for (int i = 0; i < CRUX_LEN(spreadsheet_errors); i++)
        if (strncmp(line, spreadsheet_errors[i], strlen(spreadsheet_errors[i])) == 0) return false;
    return true;
}

static bool ends_cell(char c, char separator) { return c == separator || c == '\n' || (c == '\t' && separator == ' '); }

static const char *skip_padding(const char *at, char separator) {
    while (*at == ' ' || (*at == '\t' && separator != '\t')) at++;
    return at;
}

/* The quote that closes the one at `open`; NULL if none does at the end of a cell, and so it is plain text. */
static const char *closing_quote(const char *open, char separator) {
    const char *quote = strchr(open + 1, '"');
    while (quote && quote[1] == '"') quote = strchr(quote + 2, '"');
    if (!quote) return NULL;
    return ends_cell(quote[1], separator) || ends_cell(*skip_padding(quote + 1, separator), separator) ? quote : NULL;
}

/* The length of the space, tab, line break or no-break space at `text`, or 0. */
static size_t space_at(const char *text) {
    if (text[0] == '\xC2' && text[1] == '\xA0') return 2;
    return crux_is_blank(text[0]) || text[0] == '\n';
}

/* Terminates the cell from `start` to `end` and returns its start, both without outer spaces. */
static char *trim(char *start, char *end) {
    *end = '\0';
    while (space_at(start)) start += space_at(start);
    while (end > start) {
        const size_t space = end - start >= 2 && space_at(end - 2) == 2 ? 2 : space_at(end - 1);
        if (space == 0) break;
        end -= space;
        *end = '\0';
    }
    return start;
}

/* Copies one cell, and leaves the cursor on what ends it. */
static char *copy_cell(struct cursor *cursor, crux_cells *cells) {
    const char separator = cursor->separator;
    const char *from = skip_padding(cursor->at, separator);
    const char *close = *from == '"' ? closing_quote(from, separator) : NULL;
    char *start = cells->text + cells->length, *to = start;
    if (close) {
        for (from++; from < close; from += *from == '"' ? 2 : 1) {
            cursor->line += *from == '\n';
            *to++ = *from;
        }
        from = separator == ' ' ? close + 1 : skip_padding(close + 1, separator);
    } else {
        while (!ends_cell(*from, separator)) *to++ = *from++;
    }
    cursor->at = from;
    cells->length = (size_t)(to + 1 - cells->text);
    return trim(start, to);
}

/* Moves past the separator, or past the end of the line, and says which. Between spaces a lone '#' starts a comment. */
static bool next_cell(struct cursor *cursor) {
    if (cursor->separator != ' ') return *cursor->at++ != '\n';
    cursor->at = skip_padding(cursor->at, ' ');
    if (cursor->at[0] == '#' && crux_is_blank(cursor->at[1])) cursor->at = strchr(cursor->at, '\n');
    if (*cursor->at != '\n') return true;
    cursor->at++;
    return false;
}

static crux_status split_row(struct cursor *cursor, crux_cells *cells) {
    crux_row row = {.first = (uint32_t)cells->count, .line = cursor->line};
    const bool quoted = *cursor->at == '"';
    do {
        if (cells->count == cells->capacity &&
            !crux_reserve(&cells->starts, &cells->capacity, cells->count + 1, sizeof *cells->starts))
            return CRUX_ERR_MEMORY;
        const char *cell = copy_cell(cursor, cells);
        cells->starts[cells->count++] = (uint32_t)(cell - cells->text);
        row.count++;
        if (*cell) row.used = row.count;
    } while (next_cell(cursor));

    if (row.used == 0 && !(quoted && row.count == 1)) { /* A lone "" is how a table of one column shows a gap. */
        cells->count = row.first;
        return CRUX_OK;
    }
    if (!crux_reserve(&cells->rows, &cells->row_capacity, cells->row_count + 1, sizeof row)) return CRUX_ERR_MEMORY;
    cells->rows[cells->row_count++] = row;
    return CRUX_OK;
}

crux_status crux_cells_split(crux_cells *cells, const char *source, char separator, int64_t most_rows,
                             size_t most_bytes) {
    cells->length = 0;
    cells->count = cells->row_count = 0;
    struct cursor cursor = {.at = source, .line = 1, .separator = separator};
    for (; *cursor.at && cells->row_count < most_rows; cursor.line++) {
        if (cells->length > most_bytes && cells->row_count >= 3) break;
        if (crux_is_comment(cursor.at))
            cursor.at = strchr(cursor.at, '\n') + 1;
        else
            CRUX_TRY(split_row(&cursor, cells));
    }
    return CRUX_OK;
}

void crux_cells_free(crux_cells *cells) {
    free(cells->text);
    free(cells->starts);
    free(cells->rows);
    *cells = (crux_cells){0};
}
