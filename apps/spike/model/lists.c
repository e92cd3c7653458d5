/* SPDX-License-Identifier: BSD-3-Clause */
/* The rule from_list. The file may be larger than memory, so it is read in pieces, here to check and count it, and
 * again at each scan. */
#include "apps/spike/model/source.h"

#include "base/path.h"
#include "formats/npy.h"

#include <sys/stat.h>

enum { SOURCE, TARGET, WEIGHT, DELAY, COLUMNS, PIECE = 16384 };
static const char *const column_names[COLUMNS] = {"source", "target", "weight", "delay"};

/* On failure `*column` is the one at fault, and the message goes on from its value. */
static crux_status convert_row(const crux_spike_model *model, const double *cell, int64_t stride,
                               struct spike_listed *row, int *column) {
    for (*column = SOURCE; *column <= TARGET; ++*column) {
        const double id = cell[*column * stride];
        if (!(id >= 1 && id <= (double)model->facts.neurons) || id != (double)(int64_t)id)
            return CRUX_FAIL(CRUX_ERR_INPUT, "which does not exist; node ids are the whole numbers from 1 to %" PRId64,
                             model->facts.neurons);
    }
    *row = (struct spike_listed){.source = (int64_t)cell[SOURCE * stride],
                                 .target = (int64_t)cell[TARGET * stride],
                                 .weight = cell[WEIGHT * stride]};
    if (!isfinite(row->weight)) return CRUX_FAIL(CRUX_ERR_INPUT, "which is not finite");
    if (fabs(row->weight) >= SPIKE_WEIGHT_LIMIT - 64) /* From there on it rounds to the limit as a float32. */
        return CRUX_FAIL(CRUX_ERR_INPUT, "which is not below 2^31 in size");
    *column = DELAY;
    return spike_check_delay(model, cell[DELAY * stride], &row->delay);
}

struct scan {
    const crux_spike_model *model;
    const struct spike_list *list;
    crux_status (*take)(void *data, const struct spike_listed *rows, int64_t count);
    void *data;
    double *cell; /* Of a piece. */
    struct spike_listed *row;
    int64_t cell_room, row_room;
};

static crux_status make_room(struct scan *scan, int64_t rows) {
    const bool made = crux_reserve(&scan->cell, &scan->cell_room, rows * COLUMNS, sizeof *scan->cell) &&
                      crux_reserve(&scan->row, &scan->row_room, rows, sizeof *scan->row);
    return made ? CRUX_OK : CRUX_ERR_MEMORY;
}

/* ---- Arrays ---- */

static crux_status open_array(struct spike_list *list) {
    crux_npy *npy = NULL;
    CRUX_TRY(crux_npy_open(&npy, list->path));
    const bool fits = npy->dims == 2 && npy->shape[1] == COLUMNS;
    if (fits) {
        list->stamp = crux_stamp_file(npy->data.descriptor);
    } else {
        crux_text shape = {0};
        for (int d = 0; d < npy->dims; d++) crux_text_printf(&shape, "%s%" PRId64, d ? ", " : "", npy->shape[d]);
        crux_error_set("%s has the shape (%s), and must have (n, 4): source, target, weight and delay%s", list->path,
                       crux_text_string(&shape), npy->dims == 2 && npy->shape[0] == COLUMNS ? "; transpose it" : "");
        crux_text_free(&shape);
    }
    crux_npy_close(&npy);
    return fits ? CRUX_OK : CRUX_ERR_INPUT;
}

static crux_status take_array_piece(struct scan *scan, const crux_npy *npy, int64_t first, int64_t count) {
    CRUX_TRY(make_room(scan, count));
    const int64_t across = npy->fortran_order ? count : 1, down = npy->fortran_order ? 1 : COLUMNS;
    if (!npy->fortran_order)
        CRUX_TRY(crux_npy_read_run(npy, first * COLUMNS, count * COLUMNS, CRUX_FLOAT64, scan->cell));
    for (int c = 0; npy->fortran_order && c < COLUMNS; c++)
        CRUX_TRY(crux_npy_read_run(npy, c * npy->shape[0] + first, count, CRUX_FLOAT64, scan->cell + c * count));
    for (int64_t i = 0; i < count; i++) {
        const double *cell = scan->cell + i * down;
        int column = 0;
        if (convert_row(scan->model, cell, across, &scan->row[i], &column) != CRUX_OK)
            return CRUX_FAIL(CRUX_ERR_INPUT, "%s: row %" PRId64 " (index %" PRId64 ") has the %s %s, %s",
                             npy->data.path, first + i + 1, first + i, column_names[column],
                             SPIKE_NUMBER(cell[column * across]), crux_error_message());
    }
    return scan->take(scan->data, scan->row, count);
}

static crux_status scan_array(struct scan *scan) {
    crux_npy *npy = NULL;
    CRUX_TRY(crux_npy_open(&npy, scan->list->path));
    crux_status status = crux_check_stamp(npy->data.descriptor, scan->list->path, scan->list->stamp);
    const int64_t rows = npy->data.count / COLUMNS;
    for (int64_t first = 0; status == CRUX_OK && first < rows; first += PIECE)
        status = take_array_piece(scan, npy, first, rows - first < PIECE ? rows - first : PIECE);
    crux_npy_close(&npy);
    return status;
}

/* ---- Tables ---- */

/* Four columns with no header are those of an array, as numpy.savetxt writes it. That takes a second look, which
 * would wait for ever at a pipe. */
static crux_status open_table(crux_table **table, const char *path, int column[COLUMNS]) {
    const crux_table_options options = {.names = column_names, .name_count = COLUMNS, .complete = true};
    const crux_status status = crux_table_open(table, path, &options);
    for (int c = 0; status == CRUX_OK && c < COLUMNS; c++)
        CRUX_TRY(crux_table_column(*table, column_names[c], &column[c]));
    struct stat about;
    if (status != CRUX_ERR_INPUT || stat(path, &about) != 0 || !S_ISREG(about.st_mode)) return status;
    char message[CRUX_MESSAGE_SIZE];
    memcpy(message, crux_error_message(), strlen(crux_error_message()) + 1);
    const bool bare = crux_table_open(table, path, &(crux_table_options){.complete = true}) == CRUX_OK &&
                      crux_table_columns(*table) == COLUMNS && strcmp(crux_table_name(*table, 0), "c0") == 0;
    for (int c = 0; c < COLUMNS; c++) column[c] = c;
    return bare ? CRUX_OK : CRUX_FAIL(CRUX_ERR_INPUT, "%s", message);
}

static crux_status take_table_piece(void *data, const crux_table *piece) {
    struct scan *scan = data;
    const int *column = scan->list->column;
    const int64_t count = crux_table_rows(piece);
    if (count == 0) return CRUX_OK;
    CRUX_TRY(make_room(scan, count));
    for (int c = 0; c < COLUMNS; c++) CRUX_TRY(crux_table_numbers(piece, column[c], scan->cell + c, COLUMNS));
    for (int64_t i = 0; i < count; i++) {
        const double *cell = scan->cell + i * COLUMNS;
        int c = 0;
        if (convert_row(scan->model, cell, 1, &scan->row[i], &c) == CRUX_OK) continue;
        const int64_t number = crux_table_rows_before(piece) + i + 1;
        if (isnan(cell[c]))
            return CRUX_TABLE_FAIL(piece, i, column[c], "row %" PRId64 " needs a %s", number, column_names[c]);
        return CRUX_TABLE_FAIL(piece, i, column[c], "the %s of row %" PRId64 ", %s", column_names[c], number,
                               crux_error_message());
    }
    return scan->take(scan->data, scan->row, count);
}

/* ---- Either ---- */

crux_status spike_list_scan(const crux_spike_model *model, int64_t list,
                            crux_status (*take)(void *data, const struct spike_listed *rows, int64_t count),
                            void *data) {
    struct scan scan = {model, &model->source->list[list], take, .data = data};
    const crux_table *table = scan.list->table;
    const crux_status status = table ? crux_table_scan(table, take_table_piece, &scan) : scan_array(&scan);
    free(scan.cell);
    free(scan.row);
    return status;
}

static crux_status add_list(crux_spike_model *model, const crux_yaml *file, struct spike_list **list) {
    struct spike_source *source = model->source;
    if (!crux_reserve(&source->list, &source->list_capacity, model->lists + 1, sizeof **list)) return CRUX_ERR_MEMORY;
    char *path = NULL;
    CRUX_TRY(crux_yaml_path(file, &path));
    *list = &source->list[model->lists++];
    **list = (struct spike_list){.path = spike_keep(model, path)};
    return (*list)->path ? CRUX_OK : CRUX_ERR_MEMORY;
}

crux_status spike_read_list(crux_spike_model *model, const crux_yaml *entry) {
    const crux_yaml *file = crux_yaml_get(entry, "file");
    for (int i = 0; i < entry->count; i++)
        if (entry->items[i] != file && strcmp(entry->items[i]->key, "rule") != 0 && !spike_is_removed(entry->items[i]))
            return SPIKE_REFUSE(entry->items[i], "has no place beside from_list, whose file tells all; remove it");
    CRUX_TRY(spike_forbid_scaling(model, entry, "from_list"));
    struct spike_list *list = NULL;
    CRUX_TRY(add_list(model, file, &list));
    char *place = spike_place(model, entry);
    if (!place) return CRUX_ERR_MEMORY;
    const int64_t earlier = model->connections;
    crux_status status = crux_path_has_extension(list->path, ".npy")
                             ? open_array(list)
                             : open_table(&list->table, list->path, list->column);
    if (status == CRUX_OK) status = spike_take_census(model, place);
    if (status != CRUX_OK) crux_yaml_error(file, "%s", crux_error_message());
    if (status == CRUX_OK && model->connections == earlier) SPIKE_WARN(model, file, "lists no synapse");
    return status;
}
