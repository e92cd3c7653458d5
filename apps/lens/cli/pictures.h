/* SPDX-License-Identifier: BSD-3-Clause */
/* The pictures of a lens. Those that suit any fit are in apps/common/plot_fit.h. A `title` may be NULL. */
#ifndef CRUX_APPS_LENS_CLI_PICTURES_H
#define CRUX_APPS_LENS_CLI_PICTURES_H

#include "apps/common/plot_fit.h"

#include <crux/lens.h>

/** All that the picture of a model shows, in arrays of its own: it outlives the model, and any thread may draw it. */
typedef struct lens_portrait lens_portrait;

/** Collective over `group`, to which the model is bound. Computes the images, critical curves and caustics at `point`.
 */
crux_status lens_portrait_create(lens_portrait **portrait, crux_group *group, crux_lens_model *lens,
                                 const double *point);
void lens_portrait_destroy(lens_portrait **portrait);

/* These are local work, for one rank to do. */

/** The data, the model with its critical curves, the residual, and each source plane with its caustics. */
crux_status lens_draw_model(const lens_portrait *portrait, const char *title, const char *path);
/** The data, what the mask keeps, the signal-to-noise and the PSF, with a circle of radius `theta_e` unless that is 0.
 */
crux_status lens_draw_data(const crux_lens_observation *observed, double theta_e, const char *title, const char *path);
/** crux_draw_corner() of the parameters of the mass, or of the others if none of those is free. */
crux_status lens_draw_corner(const crux_posterior_view *posterior, const char *path);

#endif
