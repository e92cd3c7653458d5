/* SPDX-License-Identifier: BSD-3-Clause */
/* Progress: one line redrawn on a terminal, and in a log a line at intervals that grow with the run. A short run shows
 * none. */
#include "apps/common/progress.h"

#include <math.h>
#include <string.h>
#include <sys/ioctl.h>

/* In seconds. */
#define TERMINAL_DELAY 1.0
#define TERMINAL_INTERVAL 0.2
#define LOG_INTERVAL 10.0
#define LONGEST_LOG_INTERVAL 600.0

enum { DURATION_SIZE = 32 };

static const char *duration(char text[DURATION_SIZE], double seconds) {
    const long whole = lround(fmin(seconds, 1e9));
    if (whole < 60)
        snprintf(text, DURATION_SIZE, "%ld s", whole);
    else if (whole < 3600)
        snprintf(text, DURATION_SIZE, "%ld min %02ld s", whole / 60, whole % 60);
    else
        snprintf(text, DURATION_SIZE, "%ld h %02ld min", whole / 3600, whole / 60 % 60);
    return text;
}

static void describe(const crux_progress *p, double now, char *line, size_t size) {
    char time[DURATION_SIZE], share[16] = "";
    const double gained = p->done - p->first_done;
    const bool estimable = p->done >= 0 && gained > 0 && now - p->first_at >= 0.5;
    if (p->done >= 0) snprintf(share, sizeof share, "%d%%, ", (int)(100 * p->done));
    duration(time, estimable ? fmax(1, (now - p->first_at) * (1 - p->done) / gained) : now - p->began);
    snprintf(line, size, "%s: %s%s %s%s%s", p->stage, share, time, estimable ? "left" : "so far",
             p->detail[0] ? "; " : "", p->detail);
}

/* A line that wrapped could not be redrawn. */
static void cut_to_terminal(const crux_progress *p, char *line) {
    struct winsize window = {0};
    size_t end = ioctl(fileno(p->stream), TIOCGWINSZ, &window) == 0 && window.ws_col > 1 ? window.ws_col - 1u : 79u;
    if (end >= strlen(line)) return;
    while (end > 0 && (line[end] & 0xc0) == 0x80) end--;
    line[end] = '\0';
}

static bool is_time_to_show(const crux_progress *p, double now) {
    if (p->terminal) return now >= TERMINAL_DELAY && now - p->shown_at >= TERMINAL_INTERVAL;
    return now - p->shown_at >= fmin(fmax(LOG_INTERVAL, p->shown_at / 5), LONGEST_LOG_INTERVAL);
}

void crux_progress_update(crux_progress *progress, double done, double now) {
    done = done >= 0 ? fmin(done, 1) : -1;
    if (progress->done < 0 || done < progress->done) { /* A resumed stage does not start from 0. */
        progress->first_at = now;
        progress->first_done = done;
    }
    progress->done = done;
    if (!progress->stream || !progress->stage[0] || !is_time_to_show(progress, now)) return;

    char line[320];
    describe(progress, now, line, sizeof line);
    if (progress->terminal) cut_to_terminal(progress, line);
    fprintf(progress->stream, progress->terminal ? "\r%s\033[K" : "%s\n", line);
    fflush(progress->stream);
    progress->shown_at = now;
    progress->on_screen = progress->terminal;
}

void crux_progress_clear(crux_progress *progress) {
    if (!progress->on_screen) return;
    fputs("\r\033[K", progress->stream);
    fflush(progress->stream);
    progress->on_screen = false;
}

void crux_progress_begin(crux_progress *progress, const char *stage, double now) {
    crux_progress_clear(progress);
    snprintf(progress->stage, sizeof progress->stage, "%s", stage ? stage : "");
    progress->detail[0] = '\0';
    progress->began = now;
    progress->done = -1;
}
