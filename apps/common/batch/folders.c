/* SPDX-License-Identifier: BSD-3-Clause */
/* What the folders of a batch say of its members. One is finished if its folder has a summary and no mark. --force
 * marks the earlier results instead of removing them, so each lasts until its successor is whole, and yet a later
 * --resume does not take it for new. The batch's own checkpoint holds only its seed and identity. */
#include "apps/common/batch/batch.h"
#include "base/crc32.h"
#include "base/number.h"
#include "base/path.h"
#include "formats/output.h"
#include "formats/safetensors.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MARK_FILE ".crux-replaced"
enum { FORMAT = 1 };

char *crux_batch_folder(const crux_batch *batch, int64_t index) {
    return crux_path_join(batch->plan.folder, crux_roster_name(batch->roster, index));
}

static bool holds(const char *folder, const char *name) {
    char *path = crux_path_join(folder, name);
    const bool exists = path && crux_path_exists(path);
    free(path);
    return exists;
}

bool crux_batch_is_marked(const char *folder) { return holds(folder, MARK_FILE); }

static void remove_from(const char *folder, const char *name) {
    char *path = crux_path_join(folder, name);
    if (path) unlink(path);
    free(path);
}

static const char *seed_text(char text[CRUX_NUMBER_SIZE], uint64_t seed) {
    snprintf(text, CRUX_NUMBER_SIZE, "%" PRIu64, seed);
    return text;
}
#define SEED_TEXT(seed) seed_text((char[CRUX_NUMBER_SIZE]){0}, (seed))

/* ---- The batch's checkpoint ---- */

crux_status crux_batch_checksum(const crux_yaml *settings, const char *const *except, uint32_t *sum) {
    crux_text text = {0};
    for (int i = 0; settings && i < settings->count; i++) {
        const char *const *key = except;
        while (*key && strcmp(*key, settings->items[i]->key) != 0) key++;
        if (*key) continue;
        crux_text_append(&text, settings->items[i]->key);
        crux_yaml_emit_flow(&text, settings->items[i]);
    }
    *sum = crux_crc32(0, crux_text_string(&text), text.length);
    const crux_status status = crux_text_status(&text);
    crux_text_free(&text);
    return status;
}

static crux_status write_checkpoint(const crux_batch *batch, const char *path) {
    const crux_safetensors_pair metadata[] = {{"batch_seed", SEED_TEXT(batch->run->seed)},
                                              {"batch_identity", batch->plan.identity}};
    return crux_safetensors_write(path, FORMAT, NULL, 0, metadata, CRUX_LEN(metadata));
}

static crux_status compare_checkpoint(const crux_batch *batch, const crux_safetensors *file) {
    const char *seed = crux_safetensors_metadata(file, "batch_seed"), *folder = batch->plan.folder;
    const char *identity = crux_safetensors_metadata(file, "batch_identity");
    if (!seed || !identity)
        return CRUX_FAIL(CRUX_ERR_INPUT, "%s holds no batch, but the checkpoint of another kind of run", folder);
    if (strcmp(seed, SEED_TEXT(batch->run->seed)) != 0)
        return CRUX_FAIL(CRUX_ERR_INPUT, "%s was begun with --seed %s; give that, or start again with --force", folder,
                         CRUX_EXCERPT(seed));
    if (strcmp(identity, batch->plan.identity) != 0)
        return CRUX_FAIL(CRUX_ERR_INPUT,
                         "%s was begun with another model; give the same files and --set, or start again with --force",
                         folder);
    return CRUX_OK;
}

static crux_status check_checkpoint(const crux_batch *batch) {
    crux_safetensors *file = NULL;
    crux_status status = crux_safetensors_open(&file, crux_run_file(batch->run, CRUX_CHECKPOINT_FILE));
    if (status == CRUX_OK) status = crux_safetensors_format(file, "checkpoint", FORMAT, NULL);
    if (status == CRUX_OK) status = compare_checkpoint(batch, file);
    crux_safetensors_close(&file);
    return status;
}

/* ---- Members ---- */

static json_t *signature(const crux_batch *batch, int64_t index) {
    json_t *record = json_object();
    crux_json_set(record, "name", crux_json_text(crux_roster_name(batch->roster, index)));
    crux_json_set(record, "seed", crux_json_text(SEED_TEXT(crux_roster_seed(batch->roster, index))));
    crux_json_set(record, "identity", crux_json_text(batch->plan.identity));
    crux_json_set(record, "cells", crux_roster_cells(batch->roster, index, batch->plan.tunable));
    return record;
}

void crux_batch_sign(const crux_batch *batch, int64_t index, crux_run *member) {
    crux_json_set(member->summary, "batch", signature(batch, index));
}

crux_status crux_batch_deliver(crux_run *member) {
    if (member->state->out_of_memory) return CRUX_FAIL(CRUX_ERR_MEMORY, "out of memory");
    CRUX_TRY(crux_deliver_folder(member));
    unlink(crux_run_file(member, MARK_FILE));
    return CRUX_OK;
}

/* A result without a signature was put there by the verb for one member, and is the user's choice. */
static crux_status survey_finished(const crux_batch *batch, int64_t index, const char *folder, const json_t *summary,
                                   bool *wanted) {
    const json_t *signed_as = json_object_get(summary, "batch");
    json_t *expected = signature(batch, index);
    const bool differs = signed_as && !json_equal(signed_as, expected);
    json_decref(expected);
    if (differs)
        return CRUX_FAIL(CRUX_ERR_INPUT,
                         "%s was finished with another seed, model or row of the table; delete that folder to have it "
                         "run again",
                         folder);
    const crux_batch_plan *plan = &batch->plan;
    *wanted = signed_as && plan->steps->wants_more && plan->steps->wants_more(plan->data, index, summary);
    return CRUX_OK;
}

static bool is_file_of_batch(const crux_batch *batch, const char *name) {
    for (const char *const *file = batch->plan.files; *file; file++)
        if (crux_same_name(name, *file)) return true;
    return crux_same_name(name, CRUX_SUMMARY_FILE) || crux_same_name(name, CRUX_CHECKPOINT_FILE);
}

static crux_status survey_member(crux_batch *batch, int64_t index, const char *folder) {
    const char *name = crux_roster_name(batch->roster, index);
    if (is_file_of_batch(batch, name))
        return CRUX_FAIL(CRUX_ERR_INPUT, "a %s cannot be named '%s', which is a file of the batch; rename it",
                         batch->plan.noun, name);
    json_t *summary = batch->run->resuming && !crux_batch_is_marked(folder) ? crux_folder_summary(folder) : NULL;
    bool wanted = true;
    const crux_status status = summary ? survey_finished(batch, index, folder, summary, &wanted) : CRUX_OK;
    json_decref(summary);
    if (wanted) batch->own.members[batch->own.count++] = index;
    return status;
}

static crux_status mark_member(crux_batch *batch, int64_t index, const char *folder) {
    (void)batch, (void)index;
    if (holds(folder, CRUX_SUMMARY_FILE)) {
        char *mark = crux_path_join(folder, MARK_FILE);
        const crux_status status = mark ? crux_write_file(mark, "", 0) : CRUX_ERR_MEMORY;
        free(mark);
        CRUX_TRY(status);
    }
    remove_from(folder, CRUX_CHECKPOINT_FILE);
    return CRUX_OK;
}

static crux_status refuse_earlier(crux_batch *batch, int64_t index, const char *folder) {
    (void)batch, (void)index;
    if (!holds(folder, CRUX_SUMMARY_FILE) && !holds(folder, CRUX_CHECKPOINT_FILE)) return CRUX_OK;
    return CRUX_FAIL(CRUX_ERR_INPUT,
                     "%s holds an earlier result; replace it with --force, or choose another folder with -o", folder);
}

static crux_status for_own_members(crux_batch *batch, crux_status (*visit)(crux_batch *, int64_t, const char *)) {
    for (int64_t i = batch->run->rank; i < crux_roster_count(batch->roster); i += crux_group_size(batch->run->group)) {
        char *folder = crux_batch_folder(batch, i);
        const crux_status status = folder ? visit(batch, i, folder) : CRUX_ERR_MEMORY;
        free(folder);
        CRUX_TRY(status);
    }
    return CRUX_OK;
}

crux_status crux_batch_survey(crux_batch *batch) {
    if (batch->run->resuming && batch->run->rank == 0) CRUX_TRY(check_checkpoint(batch));
    CRUX_TRY(for_own_members(batch, survey_member));
    return batch->run->resuming || batch->run->force ? CRUX_OK : for_own_members(batch, refuse_earlier);
}

crux_status crux_batch_prepare(crux_batch *batch) {
    crux_run *run = batch->run;
    if (run->resuming) return CRUX_OK;
    if (run->force) CRUX_TRY(crux_run_agree(run, for_own_members(batch, mark_member)));
    return crux_run_agree(run,
                          run->rank == 0 ? write_checkpoint(batch, crux_run_file(run, CRUX_CHECKPOINT_FILE)) : CRUX_OK);
}

/* ---- The end ---- */

static void remove_dropped(const crux_batch *batch, const json_t *kept) {
    json_t *old_summary = crux_folder_summary(batch->plan.folder);
    const json_t *old = json_object_get(old_summary, "folders");
    for (size_t i = 0; i < json_array_size(old); i++) {
        const char *name = json_string_value(json_array_get(old, i));
        if (!name || !name[0] || name[0] == '.' || strchr(name, '/') || json_object_get(kept, name)) continue;
        char *folder = crux_path_join(batch->plan.folder, name);
        if (folder) crux_folder_remove(folder, batch->plan.member_files);
        free(folder);
    }
    json_decref(old_summary);
}

crux_status crux_batch_conclude(crux_batch *batch) {
    crux_run *run = batch->run;
    CRUX_TRY(write_checkpoint(batch, crux_run_new_file(run, CRUX_CHECKPOINT_FILE)));
    json_t *folders = crux_json_set(run->summary, "folders", json_array()), *kept = json_object();
    bool listed = kept != NULL;
    for (int64_t i = 0; i < crux_roster_count(batch->roster); i++) {
        const char *name = crux_roster_name(batch->roster, i);
        crux_json_append(folders, crux_json_text(name));
        listed &= crux_json_set(kept, name, json_true()) != NULL;
    }
    if (listed && run->force && !run->resuming) remove_dropped(batch, kept);
    json_decref(kept);
    return CRUX_OK;
}
