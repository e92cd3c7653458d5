/* SPDX-License-Identifier: BSD-3-Clause */
/* Atomic output. The temporary file lies in the folder of the final one, since rename() cannot cross file systems. */
#include "formats/output.h"

#include "base/path.h"
#include "base/size.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

enum { NAME_ATTEMPTS = 1000 };

struct crux_output {
    FILE *stream;
    char *name;      /* For messages. */
    char *target;    /* With links resolved, so that a link stays a link. */
    char *temporary; /* NULL if written directly, or once renamed. */
    int error;       /* The errno of the first failure. */
};

/* A full disk is a failure of the run; the rest are mistakes in the path. */
static crux_status status_of(int error) {
    return error == ENOSPC || error == EDQUOT || error == EIO || error == EMFILE || error == ENFILE ? CRUX_ERR_IO
                                                                                                    : CRUX_ERR_INPUT;
}

static crux_status cannot_create(const char *path, int error) {
    return CRUX_FAIL(status_of(error), "cannot write %s: %s", path,
                     error == ENOENT ? "its folder does not exist" : strerror(error));
}

/* O_EXCL keeps apart two processes of one number, on two hosts that share the folder. */
static crux_status open_temporary(crux_output *output, const struct stat *earlier) {
    static atomic_uint serial;
    int error = EEXIST;
    for (int attempt = 0; attempt < NAME_ATTEMPTS && error == EEXIST; attempt++) {
        char name[64];
        snprintf(name, sizeof name, ".crux-%ld-%u.tmp", (long)getpid(), atomic_fetch_add(&serial, 1));
        char *temporary = crux_path_beside(output->target, name);
        if (!temporary) return CRUX_ERR_MEMORY;
        output->stream = fopen(temporary, "wbxe");
        if (output->stream) {
            output->temporary = temporary;
            if (earlier) (void)fchmod(fileno(output->stream), earlier->st_mode & 0777); /* A private file stays so. */
            return CRUX_OK;
        }
        error = errno;
        free(temporary);
    }
    return cannot_create(output->name, error);
}

/* Standard output that the shell has sent to a file must not be renamed away from under it. */
static bool is_standard_output(const struct stat *file) {
    struct stat standard;
    return fstat(STDOUT_FILENO, &standard) == 0 && standard.st_dev == file->st_dev && standard.st_ino == file->st_ino;
}

static crux_status open_output(crux_output *output, const char *path) {
    output->name = strdup(path ? path : "standard output");
    if (!output->name) return CRUX_FAIL(CRUX_ERR_MEMORY, "out of memory");
    struct stat earlier;
    const bool exists = path && stat(path, &earlier) == 0;
    if (!path || (exists && is_standard_output(&earlier))) {
        output->stream = stdout;
        return CRUX_OK;
    }
    if (!path[0]) return CRUX_FAIL(CRUX_ERR_INPUT, "the name of the output file is empty");
    if (!exists && errno != ENOENT) return cannot_create(path, errno);
    if (!crux_path_name(path)[0] || (exists && S_ISDIR(earlier.st_mode)))
        return CRUX_FAIL(CRUX_ERR_INPUT, "cannot write %s: it names a folder; give a file's name", path);
    if (exists && !S_ISREG(earlier.st_mode)) {
        output->stream = fopen(path, "wbe");
        return output->stream ? CRUX_OK : cannot_create(path, errno);
    }
    output->target = crux_path_absolute(path);
    return output->target ? open_temporary(output, exists ? &earlier : NULL) : CRUX_ERR_MEMORY;
}

crux_status crux_output_create(crux_output **output, const char *path) {
    *output = crux_allocate(1, sizeof **output);
    if (!*output) return CRUX_ERR_MEMORY;
    const crux_status status = open_output(*output, path);
    if (status != CRUX_OK) crux_output_destroy(output);
    return status;
}

static void check(crux_output *output, bool succeeded) {
    if (!succeeded && !output->error) output->error = errno ? errno : EIO;
}

void crux_output_write(crux_output *output, const void *bytes, size_t size) {
    if (!output->error && size > 0) check(output, fwrite(bytes, 1, size, output->stream) == size);
}

void crux_output_printf(crux_output *output, const char *format, ...) {
    crux_text text = {0};
    va_list arguments;
    va_start(arguments, format);
    crux_text_vprintf(&text, format, arguments);
    va_end(arguments);
    check(output, !text.failed);
    crux_output_write(output, text.data, text.length);
    crux_text_free(&text);
}

crux_status crux_output_status(const crux_output *output) {
    if (!output->error) return CRUX_OK;
    return CRUX_FAIL(CRUX_ERR_IO, "cannot write %s: %s", output->name, strerror(output->error));
}

const char *crux_output_temporary_path(const crux_output *output) { return output->temporary; }

/* Makes the new name survive a power cut. Not every file system can, and the file is whole either way. */
static void sync_folder(const char *path) {
    char *folder = crux_path_folder(path);
    const int descriptor = folder ? open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    free(folder);
    if (descriptor < 0) return;
    (void)fsync(descriptor);
    close(descriptor);
}

static void close_stream(crux_output *output) {
    if (output->stream && output->stream != stdout) check(output, fclose(output->stream) == 0);
    output->stream = NULL;
}

static void finish(crux_output *output) {
    check(output, fflush(output->stream) == 0);
    if (output->temporary && !output->error) check(output, fsync(fileno(output->stream)) == 0 || errno == EINVAL);
    close_stream(output);
    if (!output->temporary || output->error) return;
    check(output, rename(output->temporary, output->target) == 0);
    if (output->error) return;
    free(output->temporary);
    output->temporary = NULL;
    sync_folder(output->target);
}

crux_status crux_output_commit(crux_output **output) {
    finish(*output);
    const crux_status status = crux_output_status(*output);
    crux_output_destroy(output);
    return status;
}

void crux_output_destroy(crux_output **output) {
    if (!*output) return;
    close_stream(*output);
    if ((*output)->temporary) unlink((*output)->temporary);
    free((*output)->temporary);
    free((*output)->target);
    free((*output)->name);
    free(*output);
    *output = NULL;
}

/* Linux's NFS client widens a write to its whole page, and so puts zeros over the bytes of other nodes, unless the file
 * is open for synchronous writes. */
int crux_open_part(const char *path, int flags, int writers) {
    enum { NFS_MAGIC = 0x6969 };
    struct statfs system;
    const int descriptor = open(path, O_WRONLY | O_CLOEXEC | flags, 0666);
    if (descriptor < 0 || writers == 1 || fstatfs(descriptor, &system) != 0 || system.f_type != NFS_MAGIC)
        return descriptor;
    close(descriptor);
    return open(path, O_WRONLY | O_CLOEXEC | O_DSYNC);
}

bool crux_write_at(int descriptor, int64_t offset, const void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        const ssize_t written = pwrite(descriptor, (const char *)bytes + done, size - done, offset + (int64_t)done);
        if (written == 0) errno = EIO;
        if (written <= 0 && errno != EINTR) return false;
        if (written > 0) done += (size_t)written;
    }
    return true;
}

crux_status crux_write_file(const char *path, const void *bytes, size_t size) {
    crux_output *output = NULL;
    CRUX_TRY(crux_output_create(&output, path));
    crux_output_write(output, bytes, size);
    return crux_output_commit(&output);
}

static crux_status make_one_folder(const char *path) {
    if (mkdir(path, 0777) == 0) return CRUX_OK;
    const int error = errno;
    if (crux_path_is_folder(path)) return CRUX_OK;
    return CRUX_FAIL(status_of(error), "cannot make the folder %s: %s", path,
                     error == EEXIST ? "a file has that name" : strerror(error));
}

crux_status crux_make_folder(const char *path) {
    if (!path[0]) return CRUX_FAIL(CRUX_ERR_INPUT, "the name of the output folder is empty");
    char *parent = strdup(path);
    if (!parent) return CRUX_FAIL(CRUX_ERR_MEMORY, "out of memory");
    crux_status status = CRUX_OK;
    for (char *slash = strchr(parent + 1, '/'); slash && status == CRUX_OK; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        status = make_one_folder(parent);
        *slash = '/';
    }
    free(parent);
    CRUX_TRY(status);
    CRUX_TRY(make_one_folder(path));
    if (access(path, W_OK | X_OK) == 0) return CRUX_OK;
    return CRUX_FAIL(CRUX_ERR_INPUT, "cannot write in the folder %s: %s", path, strerror(errno));
}
