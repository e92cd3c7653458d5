/* SPDX-License-Identifier: BSD-3-Clause */
/* A folder of results. New files are written in .crux-new, and renaming that to .crux-ready commits them: they are then
 * moved up, by this run or, if it is killed, by the next. The summary lists the files of its result, so an old file is
 * removed only if Crux is known to have written it. */
#include "apps/common/folder.h"
#include "apps/common/state.h"
#include "base/path.h"
#include "base/size.h"
#include "formats/output.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define READY_FILES ".crux-ready"
#define LOCK_FILE ".crux-lock"

struct crux_folder {
    char *path;
    const char *const *names;
    int levels_made; /* How many of the path's last components did not exist. */
    int descriptor, lock;
    char earlier[NAME_MAX + 1];
};

static crux_status fail(const crux_folder *folder, crux_status status, const char *what) {
    if (errno == ENOSPC || errno == EDQUOT) status = CRUX_ERR_IO;
    return CRUX_FAIL(status, "cannot %s %s: %s", what, folder->path, strerror(errno));
}

static int is_entry(const struct dirent *entry) {
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

/* The names in the folder's subfolder `inner`, sorted, as a JSON array; NULL if it cannot be read. */
static json_t *list(const crux_folder *folder, const char *inner) {
    struct dirent **entries;
    const int count = scandirat(folder->descriptor, inner, &entries, is_entry, alphasort);
    if (count < 0) return NULL;
    json_t *names = json_array();
    for (int i = 0; i < count; i++) {
        crux_json_append(names, json_string_nocheck(entries[i]->d_name));
        free(entries[i]);
    }
    free((void *)entries);
    return names;
}

static const char *name_at(const json_t *names, size_t index) {
    const char *name = json_string_value(json_array_get(names, index));
    return name ? name : "";
}

/* Whether results lie in a subfolder of that name. */
static bool holds_results(const crux_folder *folder, const char *name) {
    const size_t length = strlen(name);
    for (const char *const *pattern = folder->names; pattern && *pattern; pattern++)
        if (strncmp(*pattern, name, length) == 0 && (*pattern)[length] == '/') return true;
    return false;
}

/* As list(), with "SUBFOLDER/NAME" for the files of a subfolder that holds results. */
static json_t *list_files(const crux_folder *folder, const char *inner) {
    json_t *names = list(folder, inner), *files = names ? json_array() : NULL;
    for (size_t i = 0; files && i < json_array_size(names); i++) {
        const char *name = name_at(names, i);
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", inner, name);
        json_t *deeper = holds_results(folder, name) ? list(folder, path) : NULL;
        if (!deeper) crux_json_append(files, json_string_nocheck(name));
        for (size_t k = 0; k < json_array_size(deeper); k++) {
            snprintf(path, sizeof path, "%s/%s", name, name_at(deeper, k));
            crux_json_append(files, json_string_nocheck(path));
        }
        json_decref(deeper);
    }
    json_decref(names);
    return files;
}

static bool is_result(const crux_folder *folder, const char *name) {
    for (const char *const *pattern = folder->names; pattern && *pattern; pattern++)
        if (fnmatch(*pattern, name, FNM_PATHNAME | FNM_PERIOD) == 0) return true;
    return strcmp(name, CRUX_SUMMARY_FILE) == 0;
}

/* Never through a link, which could lead out of the folder. */
static int open_inner(const crux_folder *folder, const char *inner) {
    return openat(folder->descriptor, inner, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

/* With those of its subfolders. */
static void drop_files(const crux_folder *folder, const char *name) {
    const int inner = open_inner(folder, name);
    if (inner < 0) return;
    json_t *names = list(folder, name);
    for (size_t i = 0; i < json_array_size(names); i++)
        if (unlinkat(inner, name_at(names, i), 0) != 0)
            drop_files(&(crux_folder){.descriptor = inner}, name_at(names, i));
    json_decref(names);
    close(inner);
    unlinkat(folder->descriptor, name, AT_REMOVEDIR);
}

static json_t *read_summary(int folder) {
    const int descriptor = openat(folder, CRUX_SUMMARY_FILE, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    FILE *file = descriptor >= 0 ? fdopen(descriptor, "r") : NULL;
    json_t *summary = file ? json_loadf(file, 0, NULL) : NULL;
    if (file)
        fclose(file);
    else if (descriptor >= 0)
        close(descriptor);
    return summary;
}

/* The files of the old result that this verb writes at times, but did not write now. */
static void remove_stale_files(const crux_folder *folder, int ready) {
    json_t *old_summary = read_summary(folder->descriptor), *new_summary = read_summary(ready);
    const json_t *old = json_object_get(old_summary, "files"), *new = json_object_get(new_summary, "files");
    json_t *kept = new ? json_object() : NULL;
    bool known = kept != NULL;
    for (size_t j = 0; known && j < json_array_size(new); j++)
        known = json_object_set_new(kept, name_at(new, j), json_true()) == 0;
    for (size_t i = 0; known && i < json_array_size(old); i++) {
        const char *name = name_at(old, i);
        if (is_result(folder, name) && strcmp(name, CRUX_SUMMARY_FILE) != 0 && !json_object_get(kept, name))
            unlinkat(folder->descriptor, name, 0);
    }
    json_decref(kept);
    json_decref(old_summary);
    json_decref(new_summary);
}

/* A subfolder joins one that is there already, whose other files stay. */
static bool move_entry(int from, int to, const char *name) {
    if (renameat(from, name, to, name) == 0) return true;
    if (errno != ENOTEMPTY && errno != EEXIST && errno != ENOTDIR) return false;
    const int source = openat(from, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    const int target = source >= 0 ? openat(to, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    json_t *names = target >= 0 ? list(&(crux_folder){.descriptor = source}, ".") : NULL;
    bool moved = names != NULL;
    for (size_t i = 0; moved && i < json_array_size(names); i++)
        moved = renameat(source, name_at(names, i), target, name_at(names, i)) == 0;
    json_decref(names);
    if (source >= 0) close(source);
    if (target >= 0) close(target);
    return moved && unlinkat(from, name, AT_REMOVEDIR) == 0;
}

/* Safe to repeat from any point. The summary goes last: until then the old one says what is stale. */
static crux_status move_ready_files(const crux_folder *folder) {
    const int ready = open_inner(folder, READY_FILES);
    if (ready < 0) return errno == ENOENT ? CRUX_OK : fail(folder, CRUX_ERR_IO, "read " READY_FILES " in");
    remove_stale_files(folder, ready);
    json_t *names = list(folder, READY_FILES);
    bool moved = names != NULL;
    for (size_t i = 0; moved && i < json_array_size(names); i++) {
        const char *name = name_at(names, i);
        if (strcmp(name, CRUX_SUMMARY_FILE) != 0) moved = move_entry(ready, folder->descriptor, name);
    }
    moved =
        moved && (renameat(ready, CRUX_SUMMARY_FILE, folder->descriptor, CRUX_SUMMARY_FILE) == 0 || errno == ENOENT);
    moved = moved && unlinkat(folder->descriptor, READY_FILES, AT_REMOVEDIR) == 0;
    const crux_status status =
        moved ? CRUX_OK : fail(folder, CRUX_ERR_IO, "move the results from " READY_FILES " into");
    json_decref(names);
    close(ready);
    fsync(folder->descriptor);
    return status;
}

/* The kernel lets go of the lock when its holder dies. A run removes the file as it leaves, so what was locked must
 * still have the name. A file system that has no locks gives no protection, and is no obstacle. */
static crux_status take_lock(crux_folder *folder) {
    for (int attempt = 0; attempt < 8; attempt++) {
        const int lock = openat(folder->descriptor, LOCK_FILE, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
        if (lock < 0) return fail(folder, CRUX_ERR_INPUT, "write in");
        const bool busy = flock(lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
        struct stat held, named;
        if (!busy && fstat(lock, &held) == 0 && fstatat(folder->descriptor, LOCK_FILE, &named, 0) == 0 &&
            held.st_ino == named.st_ino) {
            folder->lock = lock;
            return CRUX_OK;
        }
        close(lock);
        if (busy) break;
    }
    return CRUX_FAIL(CRUX_ERR_INPUT, "another run is writing to %s; wait for it, or choose another folder with -o",
                     folder->path);
}

static crux_status find_earlier(crux_folder *folder) {
    json_t *names = list_files(folder, ".");
    crux_status status = names ? CRUX_OK : fail(folder, CRUX_ERR_INPUT, "read");
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = name_at(names, i);
        if (holds_results(folder, name))
            status =
                CRUX_FAIL(CRUX_ERR_INPUT, "%s/%s is a file, where a folder is to go; move it away", folder->path, name);
        if (!is_result(folder, name) || strcmp(name, CRUX_CHECKPOINT_FILE) == 0) continue;
        snprintf(folder->earlier, sizeof folder->earlier, "%s", name);
        struct stat about;
        if (fstatat(folder->descriptor, name, &about, AT_SYMLINK_NOFOLLOW) == 0 && S_ISDIR(about.st_mode))
            status =
                CRUX_FAIL(CRUX_ERR_INPUT, "%s/%s is a folder, where a file is to go; move it away", folder->path, name);
    }
    json_decref(names);
    return status;
}

/* Calls `step` on the path, its parent and so on, while it returns true and at most `most` times. */
static int climb(const char *path, int most, bool (*step)(const char *path)) {
    char *at = strdup(path);
    int steps = 0;
    for (; at && steps < most && step(at); steps++) {
        char *parent = crux_path_folder(at);
        free(at);
        at = parent;
    }
    free(at);
    return steps;
}

static bool is_missing(const char *path) { return !crux_path_exists(path); }
static bool remove_empty(const char *path) { return rmdir(path) == 0; }

static crux_status prepare(crux_folder *folder) {
    for (size_t end = strlen(folder->path); end > 1 && folder->path[end - 1] == '/';) folder->path[--end] = '\0';
    folder->levels_made = climb(folder->path, PATH_MAX / 2, is_missing);
    CRUX_TRY(crux_make_folder(folder->path));
    folder->descriptor = open(folder->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder->descriptor < 0) return fail(folder, CRUX_ERR_INPUT, "read");
    CRUX_TRY(take_lock(folder));
    CRUX_TRY(move_ready_files(folder));
    drop_files(folder, CRUX_NEW_FILES);
    if (mkdirat(folder->descriptor, CRUX_NEW_FILES, 0777) != 0)
        return fail(folder, CRUX_ERR_INPUT, "make " CRUX_NEW_FILES " in");
    return find_earlier(folder);
}

crux_status crux_folder_open(crux_folder **folder, const char *path, const char *const *names) {
    *folder = crux_allocate(1, sizeof **folder);
    if (!*folder) return CRUX_ERR_MEMORY;
    **folder = (crux_folder){.path = strdup(path), .names = names, .descriptor = -1, .lock = -1};
    const crux_status status = (*folder)->path ? prepare(*folder) : CRUX_FAIL(CRUX_ERR_MEMORY, "out of memory");
    if (status != CRUX_OK) crux_folder_close(folder);
    return status;
}

void crux_folder_close(crux_folder **folder) {
    crux_folder *f = *folder;
    if (!f) return;
    if (f->lock >= 0) {
        drop_files(f, CRUX_NEW_FILES);
        if (faccessat(f->descriptor, CRUX_CHECKPOINT_FILE, F_OK, 0) != 0 && errno == ENOENT)
            drop_files(f, CRUX_PARTIAL_FILES);
        unlinkat(f->descriptor, LOCK_FILE, 0);
        close(f->lock);
    }
    if (f->descriptor >= 0) close(f->descriptor);
    if (f->path) climb(f->path, f->levels_made, remove_empty);
    free(f->path);
    free(f);
    *folder = NULL;
}

const char *crux_folder_earlier(const crux_folder *folder) { return folder->earlier[0] ? folder->earlier : NULL; }

crux_status crux_folder_commit(crux_folder *folder, json_t *summary) {
    json_t *names = list_files(folder, CRUX_NEW_FILES);
    if (!names) return fail(folder, CRUX_ERR_IO, "find the new files in");
    json_t *files = crux_json_set(summary, "files", json_array());
    for (size_t i = 0; i < json_array_size(names); i++) crux_json_append(files, crux_json_text(name_at(names, i)));
    crux_json_append(files, json_string(CRUX_SUMMARY_FILE));
    json_decref(names);

    crux_text text = {0};
    char *path = crux_path_join(folder->path, CRUX_NEW_FILES "/" CRUX_SUMMARY_FILE);
    crux_status status = path ? crux_write_summary(&text, summary) : CRUX_ERR_MEMORY;
    if (status == CRUX_OK) status = crux_write_file(path, text.data, text.length);
    free(path);
    crux_text_free(&text);
    CRUX_TRY(status);
    if (renameat(folder->descriptor, CRUX_NEW_FILES, folder->descriptor, READY_FILES) != 0)
        return fail(folder, CRUX_ERR_IO, "write in");
    CRUX_TRY(move_ready_files(folder));
    drop_files(folder, CRUX_PARTIAL_FILES);
    return CRUX_OK;
}

json_t *crux_folder_summary(const char *path) {
    const int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0) return NULL;
    json_t *summary = read_summary(folder);
    close(folder);
    return summary;
}

void crux_folder_remove(const char *path, const char *const *names) {
    struct stat about;
    crux_folder *folder = NULL;
    if (lstat(path, &about) != 0 || !S_ISDIR(about.st_mode) || crux_folder_open(&folder, path, names) != CRUX_OK)
        return;
    json_t *summary = read_summary(folder->descriptor);
    const json_t *files = json_object_get(summary, "files");
    for (size_t i = 0; i < json_array_size(files); i++) { /* The summary is the last. */
        const char *name = name_at(files, i);
        if (is_result(folder, name) || strcmp(name, CRUX_CHECKPOINT_FILE) == 0) unlinkat(folder->descriptor, name, 0);
    }
    json_decref(summary);
    crux_folder_close(&folder);
    rmdir(path);
}
