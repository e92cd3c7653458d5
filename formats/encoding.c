/* SPDX-License-Identifier: BSD-3-Clause */
/* Text files in the encodings that editors and spreadsheets save, turned into UTF-8. */
#include "formats/input.h"

#include "base/utf8.h"

#include <inttypes.h>
#include <string.h>

enum { REPLACEMENT = 0xFFFD, SAMPLE = 512 };

static void append_code(crux_text *text, uint32_t code) {
    char bytes[4];
    crux_text_append_bytes(text, bytes, (size_t)crux_utf8_encode(code, bytes));
}

static void replace(crux_text *text, crux_text *by) {
    crux_text_append(by, "");
    crux_text_free(text);
    *text = *by;
}

/* Without a byte-order mark, UTF-16 shows by the zeros in one half of its ASCII characters. */
static crux_text_units find_units(const unsigned char *bytes, size_t size) {
    if (size >= 4 && memcmp(bytes, "\xFF\xFE\0\0", 4) == 0) return (crux_text_units){4, false};
    if (size >= 4 && memcmp(bytes, "\0\0\xFE\xFF", 4) == 0) return (crux_text_units){4, true};
    if (size >= 2 && memcmp(bytes, "\xFF\xFE", 2) == 0) return (crux_text_units){2, false};
    if (size >= 2 && memcmp(bytes, "\xFE\xFF", 2) == 0) return (crux_text_units){2, true};
    const size_t sample = size < SAMPLE ? size : SAMPLE;
    size_t zeros[2] = {0, 0};
    for (size_t i = 0; i < sample; i++) zeros[i % 2] += bytes[i] == 0;
    for (int half = 0; half < 2; half++)
        if (zeros[half] > sample / 4 && zeros[1 - half] <= sample / 32) return (crux_text_units){2, half == 0};
    return (crux_text_units){1, false};
}

static uint32_t unit_at(const unsigned char *bytes, crux_text_units units) {
    uint32_t unit = 0;
    for (size_t i = 0; i < units.width; i++) unit = unit << 8 | bytes[units.big_endian ? i : units.width - 1 - i];
    return unit;
}

static void decode_units(crux_text *text, crux_text_units units) {
    const unsigned char *bytes = (const unsigned char *)text->data;
    crux_text decoded = {0};
    for (size_t at = 0; at + units.width <= text->length; at += units.width) {
        uint32_t code = unit_at(bytes + at, units);
        const uint32_t next = at + 2 * units.width <= text->length ? unit_at(bytes + at + units.width, units) : 0;
        if (code >= 0xD800 && code < 0xDC00 && next >= 0xDC00 && next < 0xE000) {
            code = 0x10000 + ((code - 0xD800) << 10) + (next - 0xDC00);
            at += units.width;
        }
        append_code(&decoded, (code >= 0xD800 && code < 0xE000) || code > 0x10FFFF ? REPLACEMENT : code);
    }
    replace(text, &decoded);
}

/* The length of the start of `text` that is UTF-8. */
static size_t valid_length(const char *text) {
    size_t at = 0;
    while (text[at]) {
        uint32_t code = 0;
        const int length = (unsigned char)text[at] < 0x80 ? 1 : crux_utf8_decode(text + at, &code);
        if (length == 0) break;
        at += (size_t)length;
    }
    return at;
}

/* Takes each byte that is not UTF-8 for Windows-1252, which also serves a file that has been pasted together. */
static void decode_windows_1252(crux_text *text) {
    static const uint16_t from_0x80[32] = {
        0x20AC, REPLACEMENT, 0x201A,      0x0192, 0x201E,      0x2026,      0x2020, 0x2021,      0x02C6, 0x2030, 0x0160,
        0x2039, 0x0152,      REPLACEMENT, 0x017D, REPLACEMENT, REPLACEMENT, 0x2018, 0x2019,      0x201C, 0x201D, 0x2022,
        0x2013, 0x2014,      0x02DC,      0x2122, 0x0161,      0x203A,      0x0153, REPLACEMENT, 0x017E, 0x0178};
    if (valid_length(text->data) == text->length) return;
    crux_text decoded = {0};
    for (const char *rest = text->data; *rest;) {
        const size_t length = valid_length(rest);
        crux_text_append_bytes(&decoded, rest, length);
        rest += length;
        if (!*rest) break;
        const unsigned char byte = (unsigned char)*rest++;
        append_code(&decoded, byte < 0xA0 ? from_0x80[byte - 0x80] : byte);
    }
    replace(text, &decoded);
}

/* Drops the byte-order mark, and makes "\r\n" and "\r" into "\n". So too "\r\r\n", which comes of writing "\r\n" in
 * text mode on Windows. */
static void tidy(crux_text *text, bool first) {
    const char *from = text->data;
    while (first && strncmp(from, "\xEF\xBB\xBF", 3) == 0) from += 3;
    if (from == text->data && !strchr(from, '\r')) return;
    char *to = text->data;
    for (; *from; from++) {
        if (from[0] != '\r')
            *to++ = *from;
        else if (from[1] != '\n' && (from[1] != '\r' || from[2] != '\n'))
            *to++ = '\n';
    }
    *to = '\0';
    text->length = (size_t)(to - text->data);
}

/* `start` is the first SAMPLE bytes of the file, or more, or all that it has. */
static crux_status recognise(crux_lines *lines, const crux_text *start) {
    const char *kind = crux_file_kind(start->data, start->length);
    if (kind) return CRUX_FAIL(CRUX_ERR_INPUT, "%s is not plain text but %s", lines->path, kind);
    lines->units = find_units((const unsigned char *)start->data, start->length);
    return CRUX_OK;
}

/* `block` is the file's next bytes, up to the end of a line or of the file. So no character spans two blocks. */
static crux_status decode_block(crux_lines *lines, crux_text *block) {
    const bool first = lines->at == 0;
    lines->at += (int64_t)block->length;
    if (lines->units.width > 1) decode_units(block, lines->units);
    CRUX_TRY(crux_text_status(block));
    if (block->length > 0 && block->data[block->length - 1] == '\x1A') block->data[--block->length] = '\0'; /* DOS. */
    const size_t length = strlen(block->data);
    lines->decoded += (int64_t)length;
    if (length < block->length)
        return CRUX_FAIL(CRUX_ERR_INPUT, "%s is not plain text, or is damaged: it has a zero byte at offset %" PRId64,
                         lines->path, lines->decoded);
    decode_windows_1252(block);
    CRUX_TRY(crux_text_status(block));
    tidy(block, first);
    return CRUX_OK;
}

crux_status crux_decode_text(const char *name, crux_text *bytes) {
    crux_text_append(bytes, "");
    CRUX_TRY(crux_text_status(bytes));
    crux_lines lines = {.path = name};
    CRUX_TRY(recognise(&lines, bytes));
    return decode_block(&lines, bytes);
}

/* ---- Some lines at a time ---- */

static crux_status fetch(const crux_lines *lines, int64_t bytes, crux_text *block) {
    const int64_t size = bytes < lines->size - lines->at ? bytes : lines->size - lines->at;
    crux_text_clear(block);
    if (lines->bytes)
        crux_text_append_bytes(block, lines->bytes + lines->at, (size_t)size);
    else
        crux_text_repeat(block, '\0', (size_t)size);
    CRUX_TRY(crux_text_status(block));
    return lines->bytes ? CRUX_OK : crux_read_at(lines->descriptor, lines->path, lines->at, block->data, size);
}

/* The length of the lines that are known to be whole. After a "\r" there may yet come more of its line's end. A zero
 * counts as an end too: it will be refused, and a file of them need not be read first. */
static size_t whole_lines(const crux_text *block, crux_text_units units) {
    uint32_t next = '\r';
    for (size_t end = block->length - block->length % units.width; end > 0; end -= units.width) {
        const uint32_t unit = unit_at((const unsigned char *)block->data + end - units.width, units);
        if (unit == '\n' || unit == 0 || (unit == '\r' && next != '\r')) return end;
        next = unit;
    }
    return 0;
}

crux_status crux_lines_read(crux_lines *lines, int64_t bytes, crux_text *block) {
    if (lines->at == 0) {
        CRUX_TRY(fetch(lines, SAMPLE, block));
        CRUX_TRY(recognise(lines, block));
    }
    for (;; bytes *= 2) {
        CRUX_TRY(fetch(lines, bytes, block));
        if (lines->at + (int64_t)block->length == lines->size) break;
        block->length = whole_lines(block, lines->units);
        block->data[block->length] = '\0';
        if (block->length > 0) break;
    }
    return decode_block(lines, block);
}
