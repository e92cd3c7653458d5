/* SPDX-License-Identifier: BSD-3-Clause */
/* Dates, against the C library's calendar. */
#include "formats/date.h"
#include "tests/formats/checks.h"

#include <math.h>
#include <time.h>

static void the_calendar_is_gmtime_s(void **state) {
    (void)state;
    uint64_t seed = 3;
    for (int i = 0; i < 50000; i++) {
        const time_t time = (time_t)(next_random(&seed) % 280000000000) - 30000000000; /* The years 1019 to 9892. */
        struct tm civil;
        char expected[CRUX_DATE_SIZE], text[CRUX_DATE_SIZE];
        strftime(expected, sizeof expected, "%F %T", gmtime_r(&time, &civil));
        assert_string_equal(crux_format_date(text, (double)time, true), expected);
        double seconds = 0;
        assert_true(crux_parse_date(expected, &seconds) && seconds == (double)time);
    }
}

/* What the text reads as, printed in ISO's form; "" if it is no date. */
static const char *reread(char buffer[CRUX_DATE_SIZE], const char *text, const char *format) {
    double seconds = 0;
    const bool read = format ? crux_parse_date_as(text, format, &seconds) : crux_parse_date(text, &seconds);
    return crux_format_date(buffer, read ? seconds : NAN, false);
}

static void spellings_are_read_or_refused(void **state) {
    (void)state;
    static const struct {
        const char *text, *format, *expected;
    } cases[] = {
        {"1958-03", NULL, "1958-03-01"},
        {"1958/03/29", NULL, "1958-03-29"},
        {"1958-03-29T12:00Z", NULL, "1958-03-29 12:00:00"},
        {"1958-03-29 01:00:00.25+02:30", NULL, "1958-03-28 22:30:00.25"},
        {"2000-02-29 24:00:00 -0100", NULL, "2000-03-01 01:00:00"},
        {"1999-12-31 23:59:59.9999999", NULL, "2000-01-01"},
        {"1900-02-29", NULL, ""},
        {"1958-13", NULL, ""},
        {"1958", NULL, ""},
        {"03/04/58", NULL, ""},
        {"1958-03-29 12:60", NULL, ""},
        {"10/03/2004 18.05.07", "%d/%m/%Y %H.%M.%S", "2004-03-10 18:05:07"},
        {"3 SEP 69  12:30 am", "%e %b %y %I:%M %p", "1969-09-03 00:30:00"},
        {"Monday, March 1, 2004", "%A, %B %-d, %Y", "2004-03-01"},
        {"2004 366", "%Y %j", "2004-12-31"},
        {"20040310T1805", "%Y%m%dT%H%M", "2004-03-10 18:05:00"},
        {"2004-03-10 18:05:07.5", "%F %T.%f", "2004-03-10 18:05:07.5"},
        {"86400", "%s", "1970-01-02"},
        {"2003 366", "%Y %j", ""},
        {"31/04/2004", "%d/%m/%Y", ""},
        {"03/04/58", "%d/%m/%Y", ""},
    };
    char buffer[CRUX_DATE_SIZE];
    for (int i = 0; i < CRUX_LEN(cases); i++)
        assert_string_equal(reread(buffer, cases[i].text, cases[i].format), cases[i].expected);
}

static void formats_are_checked(void **state) {
    (void)state;
    assert_ok(crux_check_date_format("%d/%m/%Y 100%%"));
    assert_refused(crux_check_date_format("%Y %Q"), "unknown '%Q'");
    assert_refused(crux_check_date_format("%Y %"), "unknown '%'");
    assert_refused(crux_check_date_format("dd/mm/yyyy"), "has no year");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_calendar_is_gmtime_s),
                                       cmocka_unit_test(spellings_are_read_or_refused),
                                       cmocka_unit_test(formats_are_checked)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
