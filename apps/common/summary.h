/* SPDX-License-Identifier: BSD-3-Clause */
/* JSON values from numbers and text that Jansson alone would refuse. */
#ifndef CRUX_COMMON_SUMMARY_H
#define CRUX_COMMON_SUMMARY_H

#include <jansson.h>
#include <stdint.h>

/** A real, or null if `value` is not finite. */
json_t *crux_json_number(double value);
json_t *crux_json_numbers(const double *values, int64_t count);
/** A string in which each byte that is not UTF-8 has become U+FFFD; null for NULL. */
json_t *crux_json_text(const char *text);

/** These take `value` over, and return it, borrowed, for nesting: `timing = crux_json_set(o, "timing", json_object())`.
 *  The key may be any bytes. They accept NULL, and running out of memory fails the run at its end. */
json_t *crux_json_set(json_t *object, const char *key, json_t *value);
json_t *crux_json_append(json_t *array, json_t *value);

#endif
