/* SPDX-License-Identifier: BSD-3-Clause */
/* Numbers to and from text, with a decimal point whatever the locale. */
#ifndef CRUX_BASE_NUMBER_H
#define CRUX_BASE_NUMBER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/** Reads the decimal number, such as `-1.5e3`, `.5` or `2.`, that starts `text`, correctly rounded. Returns its length,
 *  or 0 if there is none. Spaces, hexadecimal, "inf" and "nan" are not read; too large a number gives an infinity. */
size_t crux_scan_double(const char *text, double *value);
/** Whether all of `text` is one finite decimal number. */
bool crux_parse_double(const char *text, double *value);
/** Whether all of `text` is a whole number in range. Up to 2^53 it may be written as `1e6` or `20.0`. */
bool crux_parse_int64(const char *text, int64_t *value);
bool crux_parse_uint64(const char *text, uint64_t *value);

#define CRUX_NUMBER_SIZE 32
/** The fewest digits that read back as `value`, or "nan", "inf" or "-inf". Each of these returns `buffer`. */
const char *crux_format_double(char buffer[CRUX_NUMBER_SIZE], double value);
const char *crux_format_float(char buffer[CRUX_NUMBER_SIZE], float value);
/** As "%.*g", with 1 to 17 significant digits. */
const char *crux_format_digits(char buffer[CRUX_NUMBER_SIZE], double value, int digits);

#endif
