/* SPDX-License-Identifier: BSD-3-Clause */
/* Text files in the encodings that editors and spreadsheets save, turned into UTF-8. */
#include "formats/input.h"

#include "base/utf8.h"

#include <string.h>

enum { REPLACEMENT = 0xFFFD, SAMPLE = 512 };

/* UTF-16 or UTF-32; a `width` of 1 is neither. */
struct units {
    size_t width;
    bool big_endian;
};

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
static struct units find_units(const unsigned char *bytes, size_t size) {
    if (size >= 4 && memcmp(bytes, "\xFF\xFE\0\0", 4) == 0) return (struct units){4, false};
    if (size >= 4 && memcmp(bytes, "\0\0\xFE\xFF", 4) == 0) return (struct units){4, true};
    if (size >= 2 && memcmp(bytes, "\xFF\xFE", 2) == 0) return (struct units){2, false};
    if (size >= 2 && memcmp(bytes, "\xFE\xFF", 2) == 0) return (struct units){2, true};
    const size_t sample = size < SAMPLE ? size : SAMPLE;
    size_t zeros[2] = {0, 0};
    for (size_t i = 0; i < sample; i++) zeros[i % 2] += bytes[i] == 0;
    for (int half = 0; half < 2; half++)
        if (zeros[half] > sample / 4 && zeros[1 - half] <= sample / 32) return (struct units){2, half == 0};
    return (struct units){1, false};
}

static uint32_t unit_at(const unsigned char *bytes, struct units units) {
    uint32_t unit = 0;
    for (size_t i = 0; i < units.width; i++) unit = unit << 8 | bytes[units.big_endian ? i : units.width - 1 - i];
    return unit;
}

static void decode_units(crux_text *text, struct units units) {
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
static void tidy(crux_text *text) {
    const char *from = text->data;
    while (strncmp(from, "\xEF\xBB\xBF", 3) == 0) from += 3;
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

crux_status crux_decode_text(const char *name, crux_text *bytes) {
    crux_text_append(bytes, "");
    CRUX_TRY(crux_text_status(bytes));
    const char *kind = crux_file_kind(bytes->data, bytes->length);
    if (kind) return CRUX_FAIL(CRUX_ERR_INPUT, "%s is not plain text but %s", name, kind);
    const struct units units = find_units((const unsigned char *)bytes->data, bytes->length);
    if (units.width > 1) decode_units(bytes, units);
    CRUX_TRY(crux_text_status(bytes));
    if (bytes->length > 0 && bytes->data[bytes->length - 1] == '\x1A') bytes->data[--bytes->length] = '\0'; /* DOS. */
    if (strlen(bytes->data) < bytes->length)
        return CRUX_FAIL(CRUX_ERR_INPUT, "%s is not plain text, or is damaged: it has a zero byte at offset %zu", name,
                         strlen(bytes->data));
    decode_windows_1252(bytes);
    CRUX_TRY(crux_text_status(bytes));
    tidy(bytes);
    return CRUX_OK;
}
