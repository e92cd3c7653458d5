/* SPDX-License-Identifier: BSD-3-Clause */
/* The ticks of axes, and the colour maps. */
#include "apps/common/plot/figure.h"
#include "base/text.h"
#include "tests/common/support.h"

#include <math.h>

#define DATES .scale = CRUX_SCALE_DATE
#define YEARS DATES, .epoch = 1970, .unit_seconds = 31556952
#define NOON 1582977600.0 /* 2020-02-29 12:00 UTC */

static void labels_are_round_and_short(void **state) {
    (void)state;
    static const struct {
        crux_plot_axis axis;
        const char *labels, *note;
    } cases[] = {
        {{.low = 0, .high = 1}, "0.0 0.2 0.4 0.6 0.8 1.0", ""},
        {{.low = -0.3, .high = 0.3}, "\u22120.2 0.0 0.2", ""},
        {{.low = 1957, .high = 2021}, "1960 1980 2000 2020", ""},
        {{.low = 2020, .high = 2020.4}, "2020.0 2020.1 2020.2 2020.3 2020.4", ""},
        {{.low = 2459000.5, .high = 2459003}, "0.5 1.0 1.5 2.0 2.5 3.0", " \u2212 2459000"},
        {{.low = -2459008, .high = -2459001}, "\u22128 \u22126 \u22124 \u22122", " + 2459000"},
        {{.low = 3.1e-4, .high = 4.1e-4}, "320 340 360 380 400", " (\u00d710\u207b\u2076)"},
        {{.low = 0, .high = 4e9}, "0 1 2 3 4", " (\u00d710\u2079)"},
        {{.low = 0.01, .high = 100, .scale = CRUX_SCALE_LOG}, "0.01 0.1 1 10 100", ""},
        {{.low = 1, .high = 30, .scale = CRUX_SCALE_LOG}, "1 2 5 10 20", ""},
        {{.low = 1e-11, .high = 1e5, .scale = CRUX_SCALE_LOG},
         "10\u207b\u00b9\u2070 10\u207b\u2075 10\u2070 10\u2075",
         ""},
        {{.low = 1958.2, .high = 2001.9, YEARS}, "1960 1970 1980 1990 2000", ""},
        {{.low = 1968.9, .high = 1970.1, YEARS}, "1969-01 1969-04 1969-07 1969-10 1970-01", ""},
        {{.low = NOON - 1.5e5, .high = NOON + 1e5, DATES}, "2020-02-28 2020-02-29 2020-03-01", ""},
        {{.low = NOON, .high = NOON + 7e4, DATES}, "12:00 18:00 2020-03-01 06:00", " (UTC)"},
        {{.low = NOON, .high = NOON + 45, DATES}, "12:00:00 12:00:10 12:00:20 12:00:30 12:00:40", " (2020-02-29, UTC)"},
    };
    for (int i = 0; i < CRUX_LEN(cases); i++) {
        crux_ticks ticks;
        crux_ticks_choose(&ticks, &cases[i].axis, 5);
        crux_text labels = {0};
        for (int t = 0; t < ticks.count; t++)
            if (ticks.label[t][0]) crux_text_printf(&labels, "%s%s", labels.length ? " " : "", ticks.label[t]);
        assert_string_equal(crux_text_string(&labels), cases[i].labels);
        assert_string_equal(ticks.note, cases[i].note);
        crux_text_free(&labels);
    }
}

static void every_range_has_distinct_ticks_inside_it(void **state) {
    (void)state;
    for (int i = 0; i < 3000; i++) {
        const double low = (i % 2 ? -1 : 1) * pow(10, 60 * fmod(i * M_SQRT2, 1) - 30);
        const double width = fabs(low) * pow(10, 14 * fmod(i * M_E, 1) - 12);
        crux_ticks ticks;
        crux_ticks_choose(&ticks, &(crux_plot_axis){.low = low, .high = low + width}, 1 + i % 10);
        assert_in_range(ticks.count, 2, 11);
        for (int t = 0; t < ticks.count; t++) {
            assert_true(ticks.at[t] >= low - 1e-3 * width && ticks.at[t] <= low + 1.001 * width);
            assert_true(strlen(ticks.label[t]) <= 11);
            if (t > 0) assert_string_not_equal(ticks.label[t], ticks.label[t - 1]);
        }
    }
}

static void a_date_lies_at_its_time(void **state) {
    (void)state;
    crux_ticks ticks;
    crux_ticks_choose(&ticks, &(crux_plot_axis){.low = 10900, .high = 12500, DATES, .unit_seconds = 86400}, 5);
    assert_string_equal(ticks.label[0], "2000");
    assert_true(ticks.at[0] == 30 * 365 + 7);
}

static double luminance(crux_colormap map, double place) {
    const crux_rgb c = crux_colormap_rgb(map, place);
    return 0.2126 * pow(c.r, 2.2) + 0.7152 * pow(c.g, 2.2) + 0.0722 * pow(c.b, 2.2);
}

static void maps_read_in_grey(void **state) {
    (void)state;
    for (int i = 0; i < 50; i++) {
        assert_true(luminance(CRUX_COLORMAP_SEQUENTIAL, i / 50.0) <
                    luminance(CRUX_COLORMAP_SEQUENTIAL, (i + 1) / 50.0));
        assert_true(luminance(CRUX_COLORMAP_DIVERGING, i / 100.0) <
                    luminance(CRUX_COLORMAP_DIVERGING, (i + 1) / 100.0));
        assert_float_equal(luminance(CRUX_COLORMAP_DIVERGING, i / 100.0),
                           luminance(CRUX_COLORMAP_DIVERGING, 1 - i / 100.0), 0.04);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(labels_are_round_and_short),
                                       cmocka_unit_test(every_range_has_distinct_ticks_inside_it),
                                       cmocka_unit_test(a_date_lies_at_its_time), cmocka_unit_test(maps_read_in_grey)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
