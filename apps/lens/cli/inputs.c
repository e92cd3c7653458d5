/* SPDX-License-Identifier: BSD-3-Clause */
/* The model and the points of a command line. */
#include "apps/lens/cli/inputs.h"

#include "base/size.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

crux_status lens_apply_settings(crux_run *run, crux_lens_model *lens) {
    for (int i = 0; crux_run_text_at(run, "set", i); i++)
        CRUX_TRY(crux_lens_set(lens, crux_run_text_at(run, "set", i)));
    return CRUX_OK;
}

crux_status lens_load_aloud(crux_run *run, crux_lens_model *lens) {
    CRUX_TRY(crux_lens_load(lens));
    for (int i = 0; crux_lens_note(lens, i); i++) crux_run_note(run, "%s", crux_lens_note(lens, i));
    for (int i = 0; crux_lens_warning(lens, i); i++) crux_run_warn(run, "%s", crux_lens_warning(lens, i));
    return CRUX_OK;
}

static crux_status allocate(lens_inputs *in) {
    in->points = crux_allocate(in->count * in->dimension, sizeof *in->points);
    return in->points ? CRUX_OK : CRUX_ERR_MEMORY;
}

static crux_status read_table(lens_inputs *in, const char *path) {
    const char *const *names = crux_lens_names(in->lens);
    CRUX_TRY(crux_table_read(&in->table, path, &(crux_table_options){.names = names, .name_count = in->dimension}));
    in->count = crux_table_rows(in->table);
    if (in->count == 0) return CRUX_FAIL(CRUX_ERR_INPUT, "%s has no rows", path);
    CRUX_TRY(allocate(in));
    for (int i = 0; i < in->dimension; i++) {
        int column = 0;
        CRUX_TRY(crux_table_column(in->table, names[i], &column));
        CRUX_TRY(crux_table_numbers(in->table, column, in->points + i, in->dimension));
        for (int64_t row = 0; row < in->count; row++)
            if (isnan(in->points[row * in->dimension + i]))
                return CRUX_TABLE_FAIL(in->table, row, column, "a point needs a number for every free parameter");
    }
    return CRUX_OK;
}

crux_status lens_inputs_read(crux_run *run, lens_inputs *in) {
    const char *table = crux_run_text(run, "points", NULL);
    in->drawn = crux_run_given(run, "draw") > 0;
    if (table && in->drawn) return CRUX_FAIL(CRUX_ERR_INPUT, "give --points or --draw, but not both");
    CRUX_TRY(crux_lens_open(&in->lens, run->files[0]));
    CRUX_TRY(lens_apply_settings(run, in->lens));
    CRUX_TRY(lens_load_aloud(run, in->lens));
    in->dimension = crux_lens_dimension(in->lens);
    in->count = crux_run_integer(run, "draw", 1);
    if (table) return read_table(in, table);
    if (in->drawn) return CRUX_OK;
    CRUX_TRY(allocate(in));
    memcpy(in->points, crux_lens_values(in->lens), (size_t)in->dimension * sizeof *in->points);
    return CRUX_OK;
}

static crux_status make_room(crux_run *run, lens_inputs *in, double bytes_each) {
    const double bytes = (double)in->count * (bytes_each + (in->drawn ? 8.0 * in->dimension : 0));
    const int64_t room = crux_context_memory(run->context);
    if (bytes > (double)room)
        return CRUX_FAIL(CRUX_ERR_TOO_LARGE, "%lld points need %s, and %s are free; take fewer at a time",
                         (long long)in->count, CRUX_BYTES(bytes), CRUX_BYTES(room));
    return in->drawn ? allocate(in) : CRUX_OK;
}

crux_status lens_inputs_start(crux_run *run, lens_inputs *in, double bytes_each) {
    CRUX_TRY(crux_run_start(run));
    CRUX_TRY(crux_run_agree(run, make_room(run, in, bytes_each)));
    CRUX_TRY(crux_lens_bind(in->lens, run->group));
    return in->drawn ? crux_lens_draw(in->lens, run->seed, 0, in->count, in->points) : CRUX_OK;
}

void lens_inputs_free(lens_inputs *in) {
    crux_lens_destroy(&in->lens);
    crux_table_destroy(&in->table);
    free(in->points);
}
