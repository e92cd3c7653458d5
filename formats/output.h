/* SPDX-License-Identifier: BSD-3-Clause */
/* Writing a file so that its name never holds half of it: a temporary name, every write checked, fsync, rename. */
#ifndef CRUX_FORMATS_OUTPUT_H
#define CRUX_FORMATS_OUTPUT_H

#include <crux/status.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct crux_output crux_output;

/** Opens a temporary file beside `path`. A NULL path is standard output; that, a device or a pipe is written directly.
 *  A path that cannot be a file, or whose folder is missing or forbidden, is CRUX_ERR_INPUT. */
crux_status crux_output_create(crux_output **output, const char *path);
/** Writes are buffered. The first failure is kept, and crux_output_status() and crux_output_commit() report it. */
void crux_output_write(crux_output *output, const void *bytes, size_t size);
void crux_output_printf(crux_output *output, const char *format, ...) CRUX_PRINTF(2, 3);
crux_status crux_output_status(const crux_output *output);
/** Where the bytes lie until the commit, for other ranks or a library to write to. NULL if it is written directly. */
const char *crux_output_temporary_path(const crux_output *output);
/** Flushes the file to disk and gives it its name, replacing any earlier file. Destroys `*output` in every case. */
crux_status crux_output_commit(crux_output **output);
/** Drops a file that was not committed. */
void crux_output_destroy(crux_output **output);

/** open() for writing, with `flags` besides, of a file that `writers` processes write parts of. */
int crux_open_part(const char *path, int flags, int writers);
/** Writes all the bytes at that place of an open file, such as a temporary one. False, with errno, if it cannot. */
bool crux_write_at(int descriptor, int64_t offset, const void *bytes, size_t size);

/** Create, write and commit in one. */
crux_status crux_write_file(const char *path, const void *bytes, size_t size);
/** Makes a folder and any missing parents, and checks that files can be made in it. It may exist already. */
crux_status crux_make_folder(const char *path);

#endif
