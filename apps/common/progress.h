/* SPDX-License-Identifier: BSD-3-Clause */
/* The progress of a stage of work, with the time left. The caller supplies the time, in seconds since the run began. */
#ifndef CRUX_COMMON_PROGRESS_H
#define CRUX_COMMON_PROGRESS_H

#include <stdbool.h>
#include <stdio.h>

typedef struct crux_progress {
    FILE *stream; /**< NULL shows nothing. */
    bool terminal;
    char stage[64], detail[160];
    double began, done;          /**< `done` is negative while it is unknown. */
    double first_at, first_done; /**< The first report, from which the rate is taken. */
    double shown_at;
    bool on_screen;
} crux_progress;

/** Ends the stage before. A NULL name begins none. */
void crux_progress_begin(crux_progress *progress, const char *stage, double now);
/** Records the finished share, and shows it if it is time. */
void crux_progress_update(crux_progress *progress, double done, double now);
/** Wipes the line from a terminal, to make way for other text. */
void crux_progress_clear(crux_progress *progress);

#endif
