/* SPDX-License-Identifier: BSD-3-Clause */
/* Comparing a table that is scanned in pieces with the same table read whole, for the tests and the fuzzer. */
#ifndef CRUX_TESTS_FORMATS_TABLE_PIECES_H
#define CRUX_TESTS_FORMATS_TABLE_PIECES_H

#include "base/size.h"
#include "base/text.h"
#include "formats/table.h"

#include <inttypes.h>
#include <stdlib.h>

struct account {
    crux_text *rows;
    crux_text *numbers; /* By column: its values, or else the first message. */
    bool *refused;
};

static inline void account_for_rows(crux_text *text, const crux_table *piece) {
    for (int64_t row = 0; row < crux_table_rows(piece); row++) {
        crux_text_printf(text, "\nrow %" PRId64 ", line %" PRId64 ": ", crux_table_rows_before(piece) + row,
                         crux_table_line(piece, row));
        for (int k = 0; k < crux_table_columns(piece); k++)
            crux_text_printf(text, "<%s>", crux_table_cell(piece, row, k, (char[CRUX_NUMBER_SIZE]){0}));
    }
}

static inline crux_status account_for_piece(void *data, const crux_table *piece) {
    const struct account *account = data;
    const int64_t rows = crux_table_rows(piece);
    account_for_rows(account->rows, piece);
    double *values = crux_allocate(rows, sizeof *values);
    for (int k = 0; values && k < crux_table_columns(piece); k++) {
        if (account->refused[k]) continue;
        account->refused[k] = crux_table_numbers(piece, k, values, 1) != CRUX_OK;
        for (int64_t row = 0; !account->refused[k] && row < rows; row++)
            crux_text_printf(&account->numbers[k], "%a ", values[row]);
        if (!account->refused[k]) continue;
        crux_text_clear(&account->numbers[k]);
        crux_text_append(&account->numbers[k], crux_error_message());
    }
    free(values);
    return CRUX_OK;
}

/* All that a caller can learn of the file, which is read whole if `piece_bytes` is 0. The caller frees it. */
static inline char *account_for_table(const char *path, crux_table_options options, int64_t piece_bytes) {
    crux_text text = {0};
    crux_table *table = NULL;
    options.piece_bytes = piece_bytes;
    crux_status status = (piece_bytes ? crux_table_open : crux_table_read)(&table, path, &options);
    const int columns = table ? crux_table_columns(table) : 0;
    struct account account = {&text, crux_allocate(columns, sizeof(crux_text)), crux_allocate(columns, sizeof(bool))};
    if (!account.numbers || !account.refused) abort();
    if (status == CRUX_OK) status = crux_table_scan(table, account_for_piece, &account);
    if (status != CRUX_OK) crux_text_append(&text, crux_error_message());
    for (int k = 0; k < columns; k++) {
        crux_text_printf(&text, "\n<%s>: %s", crux_table_name(table, k), crux_text_string(&account.numbers[k]));
        crux_text_free(&account.numbers[k]);
    }
    free(account.numbers);
    free(account.refused);
    crux_table_destroy(&table);
    return crux_text_take(&text);
}

#endif
