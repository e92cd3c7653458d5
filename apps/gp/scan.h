/* SPDX-License-Identifier: BSD-3-Clause */
/* The words of the kernel language: a cursor over the text, numbers, values, and mistakes marked with a caret. */
#ifndef CRUX_APPS_GP_SCAN_H
#define CRUX_APPS_GP_SCAN_H

#include "base/text.h"

#include <crux/prior.h>

/* `2`, `fixed(2)`, `within(2, 1, 3)` or `lognormal(2, 0.1)`. All zeros means that none was given. */
struct gp_value {
    double number, low, high;
    bool given, fixed, bounded, has_prior;
    crux_prior prior; /* As written. One with ends also makes the value `bounded`. */
};

struct gp_scanner {
    const char *text, *at;
};

#define GP_WORD_SIZE 48

/* Skips spaces and returns the next character, which stays unread. */
char gp_peek(struct gp_scanner *s);
/* Reads `character` if it is next. */
bool gp_accept(struct gp_scanner *s, char character);
/* Reads `character`, or fails with "expected `wanted`". */
crux_status gp_expect(struct gp_scanner *s, char character, const char *wanted);
/* Reads letters, digits and underscores, and keeps as many as fit. False if no letter is next. */
bool gp_scan_word(struct gp_scanner *s, char word[GP_WORD_SIZE]);
/* Reads a column's name, bare or in double quotes, in which a quote is doubled. */
crux_status gp_scan_column(struct gp_scanner *s, crux_text *name);
/* Reads `1.5`, `-2e3` or `66^2`. */
crux_status gp_scan_number(struct gp_scanner *s, double *number);
bool gp_value_is_next(struct gp_scanner *s);
/* Reads a positive value, or with `zero` one that is not negative. `what` is for messages: "a length". */
crux_status gp_scan_value(struct gp_scanner *s, const char *what, bool zero, struct gp_value *value);

/* Sets the message to the cause, the text, and a caret under `place`. The arguments may include the current message. */
void gp_mark(const struct gp_scanner *s, const char *place, const char *format, ...) CRUX_PRINTF(3, 4);
#define GP_MISTAKE(...) (gp_mark(__VA_ARGS__), CRUX_ERR_INPUT)
/* Marks `name` as an unknown `what`, with the nearest of `names` and the list of them. */
void gp_mark_unknown(const struct gp_scanner *s, const char *place, const char *what, const char *name,
                     const char *const *names, int count);

#endif
