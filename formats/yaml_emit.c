/* SPDX-License-Identifier: BSD-3-Clause */
/* Writing YAML that readers of versions 1.1 and 1.2 take alike. */
#include "formats/yaml.h"

#include "base/ascii.h"
#include "base/utf8.h"

#include <string.h>

enum { FLOW_WIDTH = 100, INDENT = 2, LONGEST_PLAIN_KEY = 100 };

/* YAML forbids some of the others, and takes the rest for line breaks. */
static bool is_printable(uint32_t code) {
    return (code >= ' ' && code < 0x7F) ||
           (code > 0xA0 && code != 0x2028 && code != 0x2029 && code != 0xFEFF && code != 0xFFFE && code != 0xFFFF);
}

/* Whether the text can stand without quotes, inside brackets too. */
static bool is_plain(const char *text) {
    const size_t size = strlen(text);
    if (size == 0 || text[size - 1] == ' ' || strchr(" &*!|>%@`<=~", text[0])) return false;
    if (text[0] == '-' && !crux_is_digit(text[1]) && text[1] != '.') return false;
    if (strpbrk(text, ",[]{}#:?\"'\\") || strncmp(text, "...", 3) == 0) return false;
    for (int length = 0; *text; text += length) {
        uint32_t code = 0;
        length = crux_utf8_decode(text, &code);
        if (length == 0 || !is_printable(code)) return false;
    }
    return true;
}

/* Whether a reader might take the plain text for a number, a date, a truth value or null. */
static bool looks_typed(const char *text) {
    static const char *const words[] = {"null", "true", "false", "yes", "no", "on", "off", ".inf", ".nan"};
    const char *body = text + (text[0] == '+' || text[0] == '-');
    return crux_is_digit(body[0]) || (body[0] == '.' && (crux_is_digit(body[1]) || body[1] == '_')) ||
           crux_is_one_of(body, words, CRUX_LEN(words));
}

static void emit_quoted(crux_text *out, const char *text) {
    crux_text_append(out, "\"");
    while (*text) {
        uint32_t code = 0;
        const int length = crux_utf8_decode(text, &code);
        if (code == '"' || code == '\\')
            crux_text_printf(out, "\\%c", *text);
        else if (code == '\n')
            crux_text_append(out, "\\n");
        else if (length == 0 || !is_printable(code))
            crux_text_printf(out, "\\u%04X", (unsigned)code);
        else
            crux_text_append_bytes(out, text, (size_t)length);
        text += length > 0 ? length : 1;
    }
    crux_text_append(out, "\"");
}

void crux_yaml_emit_text(crux_text *out, const char *text) {
    if (is_plain(text) && !looks_typed(text))
        crux_text_append(out, text);
    else
        emit_quoted(out, text);
}

/* Readers look only 1024 characters ahead for a key's colon, unless "? " announces it. */
static bool has_long_key(const crux_yaml *entry) { return entry->key && strlen(entry->key) > LONGEST_PLAIN_KEY; }

void crux_yaml_emit_flow(crux_text *out, const crux_yaml *node) {
    if (node->kind == CRUX_YAML_NULL) {
        crux_text_append(out, "null");
    } else if (node->kind == CRUX_YAML_SCALAR && !node->quoted && is_plain(node->text)) {
        crux_text_append(out, node->text);
    } else if (node->kind == CRUX_YAML_SCALAR) {
        crux_yaml_emit_text(out, node->text);
    } else {
        const bool map = node->kind == CRUX_YAML_MAP;
        crux_text_append(out, map ? "{" : "[");
        for (int i = 0; i < node->count; i++) {
            if (i > 0) crux_text_append(out, ", ");
            if (has_long_key(node->items[i])) crux_text_append(out, "? ");
            if (map) crux_yaml_emit_text(out, node->items[i]->key);
            if (map) crux_text_append(out, ": ");
            crux_yaml_emit_flow(out, node->items[i]);
        }
        crux_text_append(out, map ? "}" : "]");
    }
}

/* What is left of `room` after the node, roughly; the count stops once that is negative. */
static int64_t room_after(const crux_yaml *node, int64_t room) {
    room -= 2 + (node->text ? (int64_t)strlen(node->text) : 0) + (node->key ? (int64_t)strlen(node->key) + 2 : 0);
    for (int i = 0; i < node->count && room >= 0; i++) room = room_after(node->items[i], room);
    return room;
}

static void emit_block(crux_text *out, const crux_yaml *node, size_t indent) {
    for (int i = 0; i < node->count; i++) {
        const crux_yaml *item = node->items[i];
        crux_text_repeat(out, ' ', indent);
        if (has_long_key(item)) crux_text_append(out, "? ");
        if (item->key) crux_yaml_emit_text(out, item->key);
        if (has_long_key(item)) crux_text_printf(out, "\n%*s", (int)indent, "");
        crux_text_append(out, item->key ? ":" : "-");
        if (item->count == 0 || room_after(item, FLOW_WIDTH - (int64_t)indent) >= 0) {
            crux_text_append(out, " ");
            crux_yaml_emit_flow(out, item);
            crux_text_append(out, "\n");
        } else {
            crux_text_append(out, "\n");
            emit_block(out, item, indent + INDENT);
        }
    }
}

void crux_yaml_emit(crux_text *out, const crux_yaml *node) {
    if (node->count > 0) {
        emit_block(out, node, 0);
        return;
    }
    crux_yaml_emit_flow(out, node);
    crux_text_append(out, "\n");
}
