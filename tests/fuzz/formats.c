/* SPDX-License-Identifier: BSD-3-Clause */
/* libFuzzer targets for the file formats. `run` builds them, and names one in CRUX_FUZZ_TARGET. */
#include "base/size.h"
#include "formats/csv.h"
#include "formats/npy.h"
#include "formats/safetensors.h"
#include "formats/yaml.h"
#include "tests/formats/table_pieces.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const char *as_file(const char *bytes, size_t size) {
    static char path[64];
    static int descriptor = -1;
    if (descriptor < 0) descriptor = memfd_create("input", 0);
    if (ftruncate(descriptor, 0) != 0 || pwrite(descriptor, bytes, size, 0) != (ssize_t)size) abort();
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    return path;
}

static void compare_pieces(const char *path, crux_table_options options, int64_t piece_bytes) {
    char *whole = account_for_table(path, options, 0), *pieces = account_for_table(path, options, piece_bytes);
    if (strcmp(whole, pieces) != 0) abort();
    free(whole);
    free(pieces);
}

static void fuzz_table(const char *bytes, size_t size) {
    static const char *const names[] = {"x", "y"}, *const missing[] = {"-9", "?"};
    static crux_csv csv;
    if (!csv.output && crux_output_create(&csv.output, "/dev/null") != CRUX_OK) abort();
    crux_table *table = NULL;
    const crux_table_options options = {names, (int)(size % 3), missing, CRUX_LEN(missing), size % 5 == 0, 0};
    compare_pieces(as_file(bytes, size), options, 1 + (int64_t)(size % 37));
    if (crux_table_parse(&table, "t", bytes, size, &options) != CRUX_OK) return;
    crux_table_add_dates(table, "date", names, 1, size % 2 ? "%d %b %y %I:%M:%S.%f %p %z" : NULL);
    double *values = crux_allocate(crux_table_rows(table), sizeof *values);
    for (int k = 0; k < crux_table_columns(table); k++) {
        crux_table_kind(table, k);
        crux_table_numbers(table, k, values, 1);
        crux_table_dates(table, k, values, 1);
    }
    for (int64_t row = 0; row < crux_table_rows(table); row++) {
        crux_csv_table_row(&csv, table, row);
        crux_csv_end_row(&csv);
    }
    if (crux_table_columns(table) > 0) crux_table_keep(table, 0, missing, CRUX_LEN(missing));
    free(values);
    crux_table_destroy(&table);
}

/* The input's last line is also an argument of --set. What is written must read back and be written alike. */
static void fuzz_yaml(const char *bytes, size_t size) {
    crux_yaml *root = NULL, *again = NULL;
    if (crux_yaml_parse(&root, "y", bytes, size) != CRUX_OK) return;
    const char *newline = memrchr(bytes, '\n', size);
    char *assignment = newline ? strndup(newline + 1, size - (size_t)(newline + 1 - bytes)) : strdup("a.0.b=1");
    crux_yaml_set(root, assignment + (assignment[0] == '#'));
    crux_yaml_check_keys(root, (const char *[]){"a", "bb"}, 2);
    crux_yaml_double(crux_yaml_find(root, "a.0"), 0, 1, &(double){0});
    crux_text first = {0}, second = {0};
    crux_text_append(&first, "---\n"); /* Or a first key might spell the signature of another kind of file. */
    crux_yaml_emit(&first, root);
    if (crux_yaml_parse(&again, "y", first.data, first.length) != CRUX_OK) abort();
    crux_text_clear(&first);
    crux_yaml_emit_flow(&first, root);
    crux_yaml_emit_flow(&second, again);
    if (!strstr(first.data, "\\u") && strcmp(first.data, second.data) != 0) abort(); /* Stray bytes are escaped. */
    crux_text_free(&first);
    crux_text_free(&second);
    crux_yaml_destroy(&root);
    crux_yaml_destroy(&again);
    free(assignment);
}

static void fuzz_npy(const char *bytes, size_t size) {
    crux_npy *npy = NULL;
    if (crux_npy_open(&npy, as_file(bytes, size)) != CRUX_OK) return;
    for (crux_type type = CRUX_FLOAT64; type <= CRUX_INT32; type++) {
        void *values = crux_allocate(npy->data.count, (size_t)crux_dtype_size(crux_dtype_of(type)));
        crux_npy_read(npy, type, values);
        free(values);
    }
    crux_npy_close(&npy);
}

static void fuzz_safetensors(const char *bytes, size_t size) {
    crux_safetensors *file = NULL;
    if (crux_safetensors_open(&file, as_file(bytes, size)) != CRUX_OK) return;
    crux_safetensors_format(file, "file", 1, NULL);
    for (int i = 0; i < crux_safetensors_count(file); i++) {
        const crux_safetensors_entry *entry = crux_safetensors_at(file, i);
        double *values = crux_allocate(entry->data.count, sizeof *values);
        if (crux_safetensors_read(file, entry->name, CRUX_FLOAT64, entry->dims, entry->shape, values) != CRUX_OK)
            abort();
        free(values);
    }
    crux_safetensors_close(&file);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static const struct {
        const char *name;
        void (*fuzz)(const char *, size_t);
    } targets[] = {{"table", fuzz_table}, {"yaml", fuzz_yaml}, {"npy", fuzz_npy}, {"safetensors", fuzz_safetensors}};
    const char *chosen = getenv("CRUX_FUZZ_TARGET");
    for (int i = 0; i < CRUX_LEN(targets); i++)
        if (!chosen || strcmp(targets[i].name, chosen) == 0) targets[i].fuzz((const char *)bytes, size);
    return 0;
}
