/* SPDX-License-Identifier: BSD-3-Clause */
/* UTF-8, one character at a time. */
#ifndef CRUX_BASE_UTF8_H
#define CRUX_BASE_UTF8_H

#include <stdint.h>

/** The length of the character that starts the terminated `text`, or 0 if that is not valid UTF-8. */
int crux_utf8_decode(const char *text, uint32_t *code);
/** Returns the length written, with no terminator. */
int crux_utf8_encode(uint32_t code, char bytes[4]);

#endif
