/* SPDX-License-Identifier: BSD-3-Clause */
/* Reading dates, in ISO's form or by a format. strptime() would follow the locale, accept 30 February, and lack %f. */
#include "formats/date.h"

#include "base/ascii.h"
#include "base/number.h"
#include "base/text.h"

#include <string.h>

/* A date while it is read. Each reader below moves `at` on, and says whether the text matched. */
struct scan {
    const char *at;
    crux_civil_time time;
    int day_of_year;
    int afternoon; /* 1 after "PM", -1 after "AM". */
    double offset; /* Seconds ahead of UTC. */
};

static struct scan start(const char *text) { return (struct scan){.at = text, .time = {1970, 1, 1, 0, 0, 0}}; }

static bool take(struct scan *s, const char *word) {
    const size_t length = crux_starts_with(s->at, word);
    s->at += length;
    return length > 0;
}

static void skip_blanks(struct scan *s) { s->at += strspn(s->at, " \t"); }

static bool number(struct scan *s, int fewest, int most, int low, int high, int *value) {
    int digits = 0;
    for (*value = 0; digits < most && crux_is_digit(*s->at); digits++) *value = *value * 10 + (*s->at++ - '0');
    return digits >= fewest && *value >= low && *value <= high;
}

static bool year(struct scan *s) { return number(s, 4, 4, 0, 9999, &s->time.year); }
static bool month(struct scan *s) { return number(s, 1, 2, 1, 12, &s->time.month); }
static bool day(struct scan *s) { return number(s, 1, 2, 1, 31, &s->time.day); }
static bool day_of_year(struct scan *s) { return number(s, 1, 3, 1, 366, &s->day_of_year); }
static bool hour(struct scan *s) { return number(s, 1, 2, 0, 24, &s->time.hour); }
static bool hour_of_12(struct scan *s) { return number(s, 1, 2, 1, 12, &s->time.hour); }
static bool minute(struct scan *s) { return number(s, 1, 2, 0, 59, &s->time.minute); }
static bool percent(struct scan *s) { return take(s, "%"); }

static bool short_year(struct scan *s) {
    if (!number(s, 2, 2, 0, 99, &s->time.year)) return false;
    s->time.year += s->time.year >= 69 ? 1900 : 2000; /* POSIX's rule. */
    return true;
}

static bool second(struct scan *s) {
    int value = 0;
    if (!number(s, 1, 2, 0, 60, &value)) return false;
    s->time.second += value;
    return true;
}

static bool fraction(struct scan *s) {
    double digits = 0, scale = 1;
    for (; crux_is_digit(*s->at); s->at++) {
        if (scale >= 1e15) continue;
        digits = digits * 10 + (*s->at - '0');
        scale *= 10;
    }
    s->time.second += digits / scale;
    return scale > 1;
}

static bool epoch(struct scan *s) {
    double seconds = 0;
    const size_t length = crux_scan_double(s->at, &seconds);
    s->at += length;
    s->offset = -seconds;
    return length > 0 && seconds > -6.2e10 && seconds < 2.5e11; /* The years 0 to 9999. */
}

/* The index from 1 of the name, or of its first three letters, at hand; or 0. */
static int name(struct scan *s, const char *const *names, int count) {
    for (int i = 0; i < count; i++) {
        const char brief[] = {names[i][0], names[i][1], names[i][2], '\0'};
        if (take(s, names[i]) || take(s, brief)) return i + 1;
    }
    return 0;
}

static bool month_name(struct scan *s) {
    static const char *const names[] = {"january", "february", "march",     "april",   "may",      "june",
                                        "july",    "august",   "september", "october", "november", "december"};
    s->time.month = name(s, names, CRUX_LEN(names));
    return s->time.month > 0;
}

static bool weekday(struct scan *s) {
    static const char *const names[] = {"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"};
    return name(s, names, CRUX_LEN(names)) > 0;
}

static bool half_day(struct scan *s) {
    if (take(s, "am"))
        s->afternoon = -1;
    else if (take(s, "pm"))
        s->afternoon = 1;
    return s->afternoon != 0 && s->time.hour <= 12;
}

static bool zone(struct scan *s) {
    const bool named = take(s, "z") || take(s, "utc") || take(s, "gmt");
    const int sign = *s->at == '-' ? -1 : 1;
    if (!take(s, "+") && !take(s, "-")) return named;
    int hours = 0, minutes = 0;
    if (!number(s, 2, 2, 0, 23, &hours)) return false;
    if ((take(s, ":") || crux_is_digit(*s->at)) && !number(s, 2, 2, 0, 59, &minutes)) return false;
    s->offset = sign * (hours * 3600.0 + minutes * 60.0);
    return true;
}

static bool finish(struct scan *s, double *seconds) {
    crux_civil_time time = s->time;
    if (*s->at || (time.hour == 24 && (time.minute > 0 || time.second > 0))) return false;
    if (s->afternoon) time.hour = time.hour % 12 + (s->afternoon > 0 ? 12 : 0);
    crux_civil_time next = {.year = time.year, .month = time.month + 1, .day = 1};
    if (s->day_of_year) {
        time.month = 1;
        time.day = s->day_of_year;
        next.month = 13;
    }
    const crux_civil_time midnight = {.year = time.year, .month = time.month, .day = time.day};
    if (crux_civil_to_seconds(midnight) >= crux_civil_to_seconds(next)) return false;
    *seconds = crux_civil_to_seconds(time) - s->offset;
    return true;
}

static bool iso_time(struct scan *s) {
    if (!hour(s) || !take(s, ":") || !number(s, 2, 2, 0, 59, &s->time.minute)) return false;
    if (take(s, ":") && (!second(s) || ((take(s, ".") || take(s, ",")) && !fraction(s)))) return false;
    skip_blanks(s);
    return !*s->at || zone(s);
}

bool crux_parse_date(const char *text, double *seconds) {
    struct scan s = start(text);
    if (!year(&s)) return false;
    const char *mark = *s.at == '/' ? "/" : "-";
    if (!take(&s, mark) || !month(&s)) return false;
    if (!*s.at) return mark[0] == '-' && s.at - text == sizeof "1970-01" - 1 && finish(&s, seconds);
    if (!take(&s, mark) || !day(&s)) return false;
    if (take(&s, "t") || crux_is_blank(*s.at)) {
        skip_blanks(&s);
        if (!iso_time(&s)) return false;
    } else {
        take(&s, "z");
    }
    return finish(&s, seconds);
}

static const struct directive {
    const char *letters;
    bool (*read)(struct scan *);
    const char *stands_for;
} directives[] = {
    {"Y", year, NULL},        {"y", short_year, NULL},   {"m", month, NULL},    {"de", day, NULL},
    {"j", day_of_year, NULL}, {"bBh", month_name, NULL}, {"aA", weekday, NULL}, {"H", hour, NULL},
    {"I", hour_of_12, NULL},  {"p", half_day, NULL},     {"M", minute, NULL},   {"S", second, NULL},
    {"f", fraction, NULL},    {"zZ", zone, NULL},        {"s", epoch, NULL},    {"%", percent, NULL},
    {"F", NULL, "%Y-%m-%d"},  {"T", NULL, "%H:%M:%S"},   {"R", NULL, "%H:%M"},  {"D", NULL, "%m/%d/%y"},
};

/* Moves `*format` from a '%' to its letter, past the '-' of "%-d". */
static const struct directive *find_directive(const char **format) {
    *format += (*format)[1] == '-' ? 2 : 1;
    for (int i = 0; **format && i < CRUX_LEN(directives); i++)
        if (strchr(directives[i].letters, **format)) return &directives[i];
    return NULL;
}

static bool follow(struct scan *s, const char *format) {
    for (; *format; format++) {
        if (crux_is_blank(*format) || *format == '%') skip_blanks(s);
        if (*format == '%') {
            const struct directive *directive = find_directive(&format);
            if (!directive || !(directive->read ? directive->read(s) : follow(s, directive->stands_for))) return false;
        } else if (!crux_is_blank(*format) && !take(s, (char[]){*format, '\0'})) {
            return false;
        }
    }
    return true;
}

bool crux_parse_date_as(const char *text, const char *format, double *seconds) {
    struct scan s = start(text);
    return follow(&s, format) && finish(&s, seconds);
}

crux_status crux_check_date_format(const char *format) {
    bool has_year = false;
    for (const char *c = strchr(format, '%'); c; c = strchr(c + 1, '%')) {
        if (!find_directive(&c))
            return CRUX_FAIL(CRUX_ERR_INPUT,
                             "the date format '%s' has an unknown '%%%.1s'; the usual ones are %%Y (or %%y), %%m (or "
                             "%%b), %%d, %%H, %%M and %%S",
                             CRUX_EXCERPT(format), CRUX_EXCERPT(c));
        has_year = has_year || strchr("YyFDs", *c);
    }
    if (has_year) return CRUX_OK;
    return CRUX_FAIL(CRUX_ERR_INPUT, "the date format '%s' has no year; write it like \"%%d/%%m/%%Y %%H:%%M\"",
                     CRUX_EXCERPT(format));
}
