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

/** What shows that a file has changed since an earlier look at it: its size and its time. */
typedef struct crux_file_stamp {
    int64_t size, seconds, nanoseconds;
} crux_file_stamp;
crux_file_stamp crux_stamp_file(int descriptor);
crux_status crux_check_stamp(int descriptor, const char *path, crux_file_stamp earlier);

/** UTF-16 or UTF-32; a `width` of 1 is neither. */
typedef struct crux_text_units {
    size_t width;
    bool big_endian;
} crux_text_units;

/** A text file that is decoded some lines at a time. Set the fields up to `size`, and zero the others. It owns nothing,
 *  so a copy may read ahead. */
typedef struct crux_lines {
    const char *path;
    int descriptor;
    const char *bytes; /**< If not NULL, they stand for the file. */
    int64_t size;
    int64_t at, decoded; /**< The bytes that have been taken, and what they make in UTF-8. */
    crux_text_units units;
} crux_lines;
/** Replaces `block` by the next whole lines, as crux_decode_text() gives them: those in `bytes` of the file, and at
 *  least one. At the end of the file it leaves `at` equal to `size`. */
crux_status crux_lines_read(crux_lines *lines, int64_t bytes, crux_text *block);

#endif
