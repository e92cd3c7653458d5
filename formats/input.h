/* SPDX-License-Identifier: BSD-3-Clause */
/* Reading files, with messages that name the file and the cause. A file that cannot be read is CRUX_ERR_INPUT. */
#ifndef CRUX_FORMATS_INPUT_H
#define CRUX_FORMATS_INPUT_H

#include "base/text.h"

#include <stdint.h>

/** Reads a file or pipe of at most `limit` bytes into the empty `bytes`, which the caller frees in every case. */
crux_status crux_read_file(const char *path, int64_t limit, crux_text *bytes);
/** Turns a text file's bytes into UTF-8 with "\n" line ends and no byte-order mark. They may be UTF-8, UTF-16 or
 *  Windows-1252, with any line ends. A binary file is refused, by its kind if that is known. */
crux_status crux_decode_text(const char *name, crux_text *bytes);
/** What the first bytes of a file show it to be, such as "a gzip archive; unpack it first", or NULL. */
const char *crux_file_kind(const void *bytes, size_t size);

/** Opens a regular file for crux_read_at(). The caller closes `*descriptor`, which is -1 on failure. */
crux_status crux_open_file(const char *path, int *descriptor, int64_t *size);
/** Reads exactly `size` bytes. `path` is for the message. */
crux_status crux_read_at(int descriptor, const char *path, int64_t offset, void *bytes, int64_t size);

#endif
