/* SPDX-License-Identifier: BSD-3-Clause */
/* How strongly a lens deflects the light of sources at other redshifts, in a flat universe with constant w. */
#ifndef CRUX_APPS_LENS_COSMOLOGY_H
#define CRUX_APPS_LENS_COSMOLOGY_H

#include "formats/yaml.h"

typedef struct lens_cosmology {
    bool known;
    double z_lens, z_ref, matter, w;
} lens_cosmology;

/** `section` may be NULL. */
crux_status lens_cosmology_read(lens_cosmology *cosmology, const crux_yaml *section);
/** D_ls / D_s at `redshift`, over that at z_ref. The message has no place. */
crux_status lens_deflection_scale(const lens_cosmology *cosmology, double redshift, double *scale);

#endif
