/* SPDX-License-Identifier: BSD-3-Clause */
/* Ticks of date axes, on whole years, months, days or times of day in UTC, labelled as in ISO 8601. */
#include "apps/common/plot/ticks.h"

#include <math.h>
#include <time.h>

enum { MINUTE = 60, HOUR = 3600, DAY = 86400, MONTH = 2629746 /* A twelfth of 365.2425 days. */ };

/* The years 1 to 9999, in seconds since 1970. */
#define EARLIEST (-62135596800.0)
#define LATEST 253402300799.0

/* The steps of a fixed length, in seconds. Longer ones are counted in months. */
static const int clock_steps[] = {1,       2,          5,          10,          15,          30,
                                  MINUTE,  2 * MINUTE, 5 * MINUTE, 10 * MINUTE, 15 * MINUTE, 30 * MINUTE,
                                  HOUR,    2 * HOUR,   3 * HOUR,   6 * HOUR,    12 * HOUR,   DAY,
                                  2 * DAY, 4 * DAY,    7 * DAY,    14 * DAY};

static double unit_of(const crux_plot_axis *axis) { return axis->unit_seconds > 0 ? axis->unit_seconds : 1; }

static void write_time(char *text, size_t size, const char *format, time_t when) {
    struct tm parts;
    if (!gmtime_r(&when, &parts) || !strftime(text, size, format, &parts)) text[0] = '\0';
}

static void add_time(crux_ticks *ticks, const crux_plot_axis *axis, time_t when, const char *format) {
    char label[CRUX_TICK_TEXT];
    write_time(label, sizeof label, format, when);
    crux_ticks_add(ticks, axis->epoch + (double)when / unit_of(axis), label);
}

/* Midnight shows its date. If no tick is at midnight, the note has it. */
static void clock_ticks(crux_ticks *ticks, const crux_plot_axis *axis, time_t from, time_t to, int step) {
    bool dated = false;
    for (time_t when = (time_t)ceil((double)from / step) * step; when <= to; when += step) {
        const bool midnight = when % DAY == 0;
        add_time(ticks, axis, when, midnight ? "%Y-%m-%d" : step < MINUTE ? "%H:%M:%S" : "%H:%M");
        dated |= midnight;
    }
    if (step < DAY) write_time(ticks->note, sizeof ticks->note, dated ? " (UTC)" : " (%Y-%m-%d, UTC)", from);
}

static void month_ticks(crux_ticks *ticks, const crux_plot_axis *axis, time_t from, time_t to, int step) {
    struct tm parts = {0};
    gmtime_r(&from, &parts);
    for (int month = (12 * (parts.tm_year + 1900) + parts.tm_mon) / step * step;; month += step) {
        struct tm first = {.tm_year = month / 12 - 1900, .tm_mon = month % 12, .tm_mday = 1};
        const time_t when = timegm(&first);
        if (when > to) return;
        if (when >= from) add_time(ticks, axis, when, step < 12 ? "%Y-%m" : "%Y");
    }
}

static int month_step(double least) {
    if (least > 6) return 12 * (int)crux_round_step(fmax(1, least / 12));
    return least > 3 ? 6 : (int)ceil(least);
}

bool crux_ticks_of_dates(crux_ticks *ticks, const crux_plot_axis *axis, int most) {
    const double low = (axis->low - axis->epoch) * unit_of(axis), high = (axis->high - axis->epoch) * unit_of(axis);
    if (!(low >= EARLIEST && high <= LATEST && high - low >= 2)) return false;
    const time_t from = (time_t)ceil(low - 1e-3), to = (time_t)floor(high + 1e-3);
    const double least = (high - low) / most;
    for (int i = 0; i < CRUX_LEN(clock_steps); i++) {
        if (clock_steps[i] < least) continue;
        clock_ticks(ticks, axis, from, to, clock_steps[i]);
        return true;
    }
    month_ticks(ticks, axis, from, to, month_step(least / MONTH));
    return true;
}
