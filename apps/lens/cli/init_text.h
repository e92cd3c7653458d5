/* SPDX-License-Identifier: BSD-3-Clause */
/* The text of the model that `init` writes. */
#ifndef CRUX_APPS_LENS_CLI_INIT_TEXT_H
#define CRUX_APPS_LENS_CLI_INIT_TEXT_H

#include "base/text.h"

#include <stdint.h>

/** What `init` has chosen. Lengths are in arcsec, and a 0 leaves its key out. */
typedef struct lens_start {
    double theta_e, pixel, center[2], mask_radius;
    int64_t crop[2], psf_supersample;
    bool measures_noise;
} lens_start;

/** To three digits. */
double lens_rounded(double value);
/** Appends the model, without its image. */
void lens_start_model(crux_text *text, const lens_start *start);
/** Appends the model file `plain`, laid out with an entry a line and with comments. */
crux_status lens_comment_model(crux_text *text, const char *plain);

#endif
