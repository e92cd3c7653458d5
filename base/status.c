/* SPDX-License-Identifier: BSD-3-Clause */
/* The calling thread's error message. */
#include "config.h"

#include <crux/status.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char message[CRUX_MESSAGE_SIZE];

const char *crux_error_message(void) { return message; }

void crux_error_set(const char *format, ...) {
    char text[CRUX_MESSAGE_SIZE]; /* The arguments may point into `message`. */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    memcpy(message, text, strlen(text) + 1);
}

const char *crux_version(void) { return PACKAGE_VERSION; }
