/* SPDX-License-Identifier: BSD-3-Clause */
/* A run's claims on files and folders: what may be replaced, and when. Rank 0 alone looks at the disk. */
#include "apps/common/state.h"
#include "base/path.h"
#include "base/size.h"
#include "formats/output.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static crux_status record_claim(crux_run *run, const char *path) {
    struct crux_run_state *state = run->state;
    char *absolute = crux_run_keep(run, crux_path_absolute(path));
    if (!absolute ||
        !crux_reserve(&state->claimed_files, &state->claimed_capacity, state->claimed_count + 1, sizeof absolute))
        return CRUX_ERR_MEMORY;
    for (int64_t i = 0; i < state->claimed_count; i++)
        if (strcmp(state->claimed_files[i], absolute) == 0)
            return CRUX_FAIL(CRUX_ERR_INPUT, "%s is named for two results; give each a file of its own", path);
    state->claimed_files[state->claimed_count++] = absolute;
    return CRUX_OK;
}

static crux_status claim_file(crux_run *run, const char *path) {
    struct stat about, out;
    if (stat(path, &about) == 0) {
        if (S_ISDIR(about.st_mode)) return CRUX_FAIL(CRUX_ERR_INPUT, "%s is a folder; name a file to write", path);
        const bool is_stdout =
            fstat(STDOUT_FILENO, &out) == 0 && out.st_dev == about.st_dev && out.st_ino == about.st_ino;
        if (!S_ISREG(about.st_mode) || is_stdout) return CRUX_OK; /* A stream holds no earlier result. */
        if (!run->force)
            return CRUX_FAIL(CRUX_ERR_INPUT, "%s exists; replace it with --force, or choose another name", path);
    }
    CRUX_TRY(record_claim(run, path));
    crux_output *trial = NULL;
    CRUX_TRY(crux_output_create(&trial, path));
    crux_output_destroy(&trial);
    return CRUX_OK;
}

crux_status crux_run_claim_file(crux_run *run, const char *path) {
    return crux_run_agree(run, run->rank == 0 && path ? claim_file(run, path) : CRUX_OK);
}

bool crux_run_has_checkpoint(crux_run *run) {
    return run->state->folder && (run->verb->takes & CRUX_TAKES_RESUME) &&
           crux_path_exists(crux_run_file(run, CRUX_CHECKPOINT_FILE));
}

static crux_status claim_folder(crux_run *run, const char *path, const char *const *names) {
    CRUX_TRY(crux_folder_open(&run->state->folder, path, names));
    const bool resume = crux_run_given(run, "resume"), checkpoint = crux_run_has_checkpoint(run);
    const char *earlier = crux_folder_earlier(run->state->folder);
    run->resuming = resume && checkpoint;
    if (run->resuming) return CRUX_OK;
    if (checkpoint && !run->force)
        return CRUX_FAIL(CRUX_ERR_INPUT,
                         "%s holds the checkpoint of an earlier run; go on with --resume, or start again with --force",
                         path);
    if (earlier && !run->force)
        return CRUX_FAIL(CRUX_ERR_INPUT,
                         "%s holds an earlier result (%s)%s; replace it with --force, or choose another folder with -o",
                         path, earlier, resume ? " and no checkpoint" : "");
    if (resume) crux_run_note(run, "%s holds no checkpoint, so the run starts from the beginning", path);
    return CRUX_OK;
}

crux_status crux_run_claim_folder(crux_run *run, const char *path, const char *const *names) {
    crux_run_catch_signals(run); /* There is now something to tidy up. */
    run->state->folder_path = crux_run_keep(run, strdup(path));
    crux_status status = run->state->folder_path ? CRUX_OK : CRUX_FAIL(CRUX_ERR_MEMORY, "out of memory");
    if (status == CRUX_OK && crux_run_leads(run)) status = claim_folder(run, path, names);
    CRUX_TRY(crux_run_agree(run, status));
    if (run->group) crux_group_broadcast(run->group, 0, &run->resuming, sizeof run->resuming);
    return CRUX_OK;
}

/* Without memory the path is "", to which nothing can be written. */
static const char *path_in_folder(crux_run *run, const char *inner, const char *name) {
    const char *folder = run->state->folder_path ? run->state->folder_path : ".";
    const size_t length = strlen(folder);
    crux_text text = {0};
    crux_text_printf(&text, "%s%s%s%s", folder, length > 0 && folder[length - 1] == '/' ? "" : "/", inner, name);
    const char *path = crux_run_keep(run, crux_text_take(&text));
    return path ? path : "";
}

const char *crux_run_new_file(crux_run *run, const char *name) { return path_in_folder(run, CRUX_NEW_FILES "/", name); }

const char *crux_run_partial_file(crux_run *run, const char *name) {
    return path_in_folder(run, CRUX_PARTIAL_FILES "/", name);
}

const char *crux_run_file(crux_run *run, const char *name) { return path_in_folder(run, "", name); }

crux_status crux_deliver_folder(crux_run *run) {
    if (!run->state->folder) return CRUX_OK;
    const bool spent = crux_run_has_checkpoint(run) && !crux_path_exists(crux_run_new_file(run, CRUX_CHECKPOINT_FILE));
    CRUX_TRY(crux_folder_commit(run->state->folder, run->summary));
    if (spent) unlink(crux_run_file(run, CRUX_CHECKPOINT_FILE));
    return CRUX_OK;
}
