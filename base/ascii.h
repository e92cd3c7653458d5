/* SPDX-License-Identifier: BSD-3-Clause */
/* Classes of ASCII characters. <ctype.h> and strcasecmp() follow the locale, and these do not. */
#ifndef CRUX_BASE_ASCII_H
#define CRUX_BASE_ASCII_H

#include <stdbool.h>
#include <stddef.h>

static inline bool crux_is_digit(char c) { return c >= '0' && c <= '9'; }
static inline bool crux_is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
static inline bool crux_is_blank(char c) { return c == ' ' || c == '\t'; }
static inline char crux_lower(char c) { return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c); }

/** The length of `word` if `text` starts with it in any letter case, or 0. */
static inline size_t crux_starts_with(const char *text, const char *word) {
    size_t length = 0;
    for (; word[length]; length++)
        if (crux_lower(text[length]) != crux_lower(word[length])) return 0;
    return length;
}

/** Whether `text` is one of `words`, none of which is empty, in any letter case. */
static inline bool crux_is_one_of(const char *text, const char *const *words, int count) {
    for (int i = 0; i < count; i++) {
        const size_t length = crux_starts_with(text, words[i]);
        if (length > 0 && !text[length]) return true;
    }
    return false;
}

#endif
