/* SPDX-License-Identifier: BSD-3-Clause */
/* Reading a table's text a piece at a time. A piece is a table with rows of its own and the columns of the whole. */
#include "formats/table_private.h"

#include "base/ascii.h"
#include "base/size.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PIECE_BYTES = 1 << 18 };

crux_status crux_source_extend(crux_source *source) {
    CRUX_TRY(crux_lines_read(&source->rest, source->piece_bytes, &source->block));
    if ((int64_t)(source->text.length + source->block.length) > CRUX_TABLE_MAX_BYTES)
        return CRUX_FAIL(CRUX_ERR_TOO_LARGE, "%s has a row or a header of more than %s", source->rest.path,
                         CRUX_BYTES(CRUX_TABLE_MAX_BYTES));
    crux_text_append_bytes(&source->text, source->block.data, source->block.length);
    if (!crux_source_has_more(source)) crux_text_append(&source->text, "\n");
    return crux_text_status(&source->text);
}

const char *crux_source_separators(crux_source *source, char given[2]) {
    char *text = source->text.data;
    const char *line = text + (text[0] == '"');
    if (!crux_starts_with(line, "sep=") || !line[4] || !strchr("\t;,|: ", line[4])) return "\t;,| ";
    given[0] = line[4];
    memset(text, ' ', strcspn(text, "\n"));
    return given;
}

void crux_source_free(crux_source *source) {
    if (source->rest.path && !source->rest.bytes) close(source->rest.descriptor);
    crux_text_free(&source->text);
    crux_text_free(&source->block);
    *source = (crux_source){0};
}

crux_status crux_table_attach(crux_table *table, int64_t piece_bytes) {
    crux_table_file *file = &table->file;
    file->piece_bytes = piece_bytes > 0 ? piece_bytes : PIECE_BYTES;
    struct stat about;
    if (stat(table->path, &about) == 0 && !S_ISREG(about.st_mode)) {
        CRUX_TRY(crux_read_file(table->path, CRUX_TABLE_MAX_BYTES, &file->piped));
        crux_text_append(&file->piped, "");
        return crux_text_status(&file->piped);
    }
    int descriptor = -1;
    CRUX_TRY(crux_open_file(table->path, &descriptor, &(int64_t){0}));
    file->stamp = crux_stamp_file(descriptor);
    close(descriptor);
    return CRUX_OK;
}

static crux_status check_unchanged(const crux_table *table, const crux_source *source) {
    return source->rest.bytes ? CRUX_OK : crux_check_stamp(source->rest.descriptor, table->path, table->file.stamp);
}

crux_status crux_table_open_source(const crux_table *table, crux_source *source) {
    const crux_table_file *file = &table->file;
    crux_lines lines = {.path = table->path, .bytes = file->piped.data, .size = (int64_t)file->piped.length};
    if (!lines.bytes) CRUX_TRY(crux_open_file(table->path, &lines.descriptor, &lines.size));
    *source = (crux_source){.rest = lines, .piece_bytes = file->piece_bytes};
    CRUX_TRY(check_unchanged(table, source));
    return crux_source_extend(source);
}

/* Goes on to the text after that of the table's cells. */
static void pass_cells(crux_table *table, crux_text *text) {
    table->lines_before += table->cells.lines;
    text->length -= table->cells.taken;
    memmove(text->data, text->data + table->cells.taken, text->length + 1);
}

static crux_status visit_pieces(const crux_table *table, crux_source *source, crux_table *piece,
                                crux_table_visit *visit, void *data) {
    const crux_split_limit most = {.source_bytes = (size_t)source->piece_bytes};
    crux_text *text = &source->text;
    crux_source_separators(source, (char[2]){0});
    for (int64_t above = table->file.rows_above; text->length > 0 || crux_source_has_more(source);) {
        CRUX_TRY(crux_cells_split(&piece->cells, source, piece->separator, most));
        CRUX_TRY(check_unchanged(table, source));
        above -= crux_cells_drop_rows(&piece->cells, above);
        CRUX_TRY(visit(data, piece));
        piece->rows_before += piece->cells.row_count;
        pass_cells(piece, text);
    }
    return CRUX_OK;
}

crux_status crux_table_scan(const crux_table *table, crux_table_visit *visit, void *data) {
    if (!table->file.piece_bytes) return visit(data, table);
    crux_table piece = *table;
    piece.file = (crux_table_file){0};
    piece.cells = (crux_cells){0};
    crux_source source = {0};
    crux_status status = crux_table_open_source(table, &source);
    if (status == CRUX_OK) status = visit_pieces(table, &source, &piece, visit, data);
    crux_source_free(&source);
    crux_cells_free(&piece.cells);
    return status;
}

static crux_status take_rows(crux_table *table, crux_source *source, int64_t count) {
    crux_source_separators(source, (char[2]){0});
    crux_split_limit most = {.rows = table->file.rows_above + table->rows_before,
                             .source_bytes = (size_t)source->piece_bytes};
    while (most.rows > 0 && (source->text.length > 0 || crux_source_has_more(source))) {
        CRUX_TRY(crux_cells_split(&table->cells, source, table->separator, most));
        most.rows -= table->cells.row_count;
        pass_cells(table, &source->text);
    }
    CRUX_TRY(crux_cells_split(&table->cells, source, table->separator, (crux_split_limit){.rows = count}));
    return check_unchanged(table, source);
}

crux_status crux_table_take_rows(crux_table *table, int64_t count) {
    crux_source source = {0};
    crux_status status = crux_table_open_source(table, &source);
    if (status == CRUX_OK && count > 0) status = take_rows(table, &source, count);
    crux_source_free(&source);
    table->file.piece_bytes = 0;
    return status;
}
