/* SPDX-License-Identifier: BSD-3-Clause */
/* The clock that durations are measured by. */
#ifndef CRUX_BASE_CLOCK_H
#define CRUX_BASE_CLOCK_H

#include <time.h>

/** Seconds on CLOCK_MONOTONIC, which never goes back. Safe in a signal handler. */
static inline double crux_clock(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/** The processor time that the calling thread has used, in seconds. */
static inline double crux_thread_clock(void) {
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (double)used.tv_sec + 1e-9 * (double)used.tv_nsec;
}

#endif
