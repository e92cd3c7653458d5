/* SPDX-License-Identifier: BSD-3-Clause */
/* A growing string. Start from `crux_text text = {0};`, append freely, and check once with crux_text_status(). */
#ifndef CRUX_BASE_TEXT_H
#define CRUX_BASE_TEXT_H

#include <crux/status.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct crux_text {
    char *data; /**< Terminated; NULL until the first append. */
    size_t length, capacity;
    bool failed; /**< Memory ran out, and every append since has been dropped. */
} crux_text;

void crux_text_append(crux_text *text, const char *string);
void crux_text_append_bytes(crux_text *text, const void *bytes, size_t size);
void crux_text_repeat(crux_text *text, char character, size_t count);
/** Formats in the C locale, whatever the process's is. */
void crux_text_printf(crux_text *text, const char *format, ...) CRUX_PRINTF(2, 3);
void crux_text_vprintf(crux_text *text, const char *format, va_list arguments) CRUX_PRINTF(2, 0);
/** The shortest digits that read back as `value`. */
void crux_text_number(crux_text *text, double value);

/** The string so far; never NULL. */
const char *crux_text_string(const crux_text *text);
/** CRUX_ERR_MEMORY, with a message, if an append was dropped. */
crux_status crux_text_status(const crux_text *text);
/** Hands the string to the caller, who frees it, and leaves `text` as new. NULL if memory ran out. */
char *crux_text_take(crux_text *text);
/** Empties the string and keeps its memory. */
void crux_text_clear(crux_text *text);
void crux_text_free(crux_text *text);

/** Whether two UTF-8 names are equal apart from outer spaces and letter case (Latin, Greek and Cyrillic). */
bool crux_same_name(const char *a, const char *b);

#define CRUX_EXCERPT_SIZE 72
/** Users' text made fit for a message: cut short with "...", and with control characters shown as '?'. */
const char *crux_excerpt(char buffer[CRUX_EXCERPT_SIZE], const char *string);
/** The same in a buffer that lasts to the end of the enclosing block. */
#define CRUX_EXCERPT(string) crux_excerpt((char[CRUX_EXCERPT_SIZE]){0}, (string))

#endif
