/* SPDX-License-Identifier: BSD-3-Clause */
/* Any bytes as valid UTF-8, for the libraries that accept nothing else. */
#ifndef CRUX_COMMON_VALID_TEXT_H
#define CRUX_COMMON_VALID_TEXT_H

#include <stddef.h>

/** Copies `text` to `valid`, unless that is NULL, with U+FFFD for each stray byte. Returns the copy's length. */
size_t crux_valid_text(char *valid, const char *text);

#endif
