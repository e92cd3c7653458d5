/* SPDX-License-Identifier: BSD-3-Clause */
/* Where an axis has its ticks, and what they say. */
#ifndef CRUX_COMMON_PLOT_TICKS_H
#define CRUX_COMMON_PLOT_TICKS_H

#include "apps/common/plot.h"

enum { CRUX_MAX_TICKS = 96, CRUX_TICK_TEXT = 48 };

typedef struct crux_ticks {
    int count;
    double at[CRUX_MAX_TICKS];
    char label[CRUX_MAX_TICKS][CRUX_TICK_TEXT]; /**< Empty for a minor tick. */
    char note[2 * CRUX_TICK_TEXT];              /**< What the labels leave out, to follow the axis's name. */
} crux_ticks;

/** At most about `most` labelled ticks at round values from axis->low to axis->high, which must differ. */
void crux_ticks_choose(crux_ticks *ticks, const crux_plot_axis *axis, int most);

/** The same for dates; false if the range is too short or too remote for the calendar. */
bool crux_ticks_of_dates(crux_ticks *ticks, const crux_plot_axis *axis, int most);
/** The least of 1, 2 and 5 times a power of ten that is not below `least`. */
double crux_round_step(double least);
/** Adds a tick if there is room. */
void crux_ticks_add(crux_ticks *ticks, double at, const char *label);

#endif
