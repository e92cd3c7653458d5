/* SPDX-License-Identifier: BSD-3-Clause */
/* Comoving distances, by Simpson's rule in ln(1 + z). */
#include "apps/lens/cosmology.h"

#include "apps/lens/model.h"

#include <math.h>

enum { INTERVALS = 512, HIGHEST_REDSHIFT = 2000 };

crux_status lens_cosmology_read(lens_cosmology *cosmology, const crux_yaml *section) {
    static const char *const keys[] = {"z_lens", "z_ref", "Om0", "w0"};
    const crux_yaml *z_lens = NULL, *z_ref = NULL;
    *cosmology = (lens_cosmology){.known = section != NULL, .matter = 0.3, .w = -1};
    if (!section) return CRUX_OK;
    CRUX_TRY(crux_yaml_check_keys(section, keys, CRUX_LEN(keys)));
    CRUX_TRY(crux_yaml_require(section, "z_lens", &z_lens));
    CRUX_TRY(crux_yaml_require(section, "z_ref", &z_ref));
    CRUX_TRY(lens_read_positive(z_lens, &cosmology->z_lens));
    CRUX_TRY(crux_yaml_double(z_ref, 0, HIGHEST_REDSHIFT, &cosmology->z_ref));
    CRUX_TRY(crux_yaml_double(crux_yaml_get(section, "Om0"), 0, 1, &cosmology->matter));
    CRUX_TRY(crux_yaml_double(crux_yaml_get(section, "w0"), -10, 1, &cosmology->w));
    if (cosmology->z_ref > cosmology->z_lens) return CRUX_OK;
    return LENS_FAIL(z_ref, "%g is not beyond z_lens, %g", cosmology->z_ref, cosmology->z_lens);
}

/* From one redshift to another, in units of c / H0. */
static double distance(const lens_cosmology *cosmology, double near, double far) {
    const double start = log1p(near), step = (log1p(far) - start) / INTERVALS;
    double sum = 0;
    for (int i = 0; i <= INTERVALS; i++) {
        const double u = start + i * step, weight = i == 0 || i == INTERVALS ? 1 : i % 2 ? 4 : 2;
        sum += weight / sqrt(cosmology->matter * exp(u) + (1 - cosmology->matter) * exp((1 + 3 * cosmology->w) * u));
    }
    return sum * step / 3;
}

static double distance_ratio(const lens_cosmology *cosmology, double redshift) {
    const double behind = distance(cosmology, cosmology->z_lens, redshift);
    return behind / (distance(cosmology, 0, cosmology->z_lens) + behind);
}

crux_status lens_deflection_scale(const lens_cosmology *cosmology, double redshift, double *scale) {
    if (!cosmology->known) return CRUX_FAIL(CRUX_ERR_INPUT, "a redshift needs `cosmology: {z_lens: ..., z_ref: ...}`");
    if (redshift <= cosmology->z_lens)
        return CRUX_FAIL(CRUX_ERR_INPUT, "a source at redshift %g is not behind the lens, as cosmology.z_lens is %g",
                         redshift, cosmology->z_lens);
    if (redshift > HIGHEST_REDSHIFT) return CRUX_FAIL(CRUX_ERR_INPUT, "a redshift is at most %d", HIGHEST_REDSHIFT);
    *scale = distance_ratio(cosmology, redshift) / distance_ratio(cosmology, cosmology->z_ref);
    return CRUX_OK;
}
