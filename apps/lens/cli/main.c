/* SPDX-License-Identifier: BSD-3-Clause */
/* crux-lens: Bayesian models of strong gravitational lenses. It computes through <crux/lens.h> and <crux/infer.h>. */
#include "apps/lens/cli/verbs.h"

#include <stddef.h>

static const crux_verb *const verbs[] = {&lens_init_verb,  &lens_simulate_verb, &lens_logp_verb, &lens_fit_verb,
                                         &lens_batch_verb, &lens_diagnose_verb, &lens_demo_verb, NULL};

static const crux_app app = {
    .name = "crux-lens",
    .summary = "strong gravitational lenses: from a telescope image to the posterior of a model",
    .examples = "crux-lens demo -o demo\n"
                "crux-lens init cutout.fits --theta-e 1.3 --set data.psf=psf.fits --set data.noise.map=sigma.fits -o "
                "lens\n"
                "crux-lens fit lens/model.yaml -o lens/fit",
    .verbs = verbs};

int main(int argc, char **argv) { return crux_app_main(&app, argc, argv); }
