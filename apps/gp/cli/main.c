/* SPDX-License-Identifier: BSD-3-Clause */
/* crux-gp: Gaussian-process regression on tables. It computes through <crux/gp.h> alone. */
#include "apps/gp/cli/verbs.h"

#include <stddef.h>

static const crux_verb *const verbs[] = {&gp_fit_verb,    &gp_predict_verb, &gp_score_verb,
                                         &gp_sample_verb, &gp_demo_verb,    NULL};

static const crux_app app = {
    .name = "crux-gp",
    .summary = "Gaussian-process regression: a curve or surface through a table, with error bars",
    .examples = "crux-gp demo -o demo\n"
                "crux-gp fit co2.csv --x Year --y CO2 --kernel \"rbf + rbf*periodic(period=fixed(1)) + rq + rbf\"\n"
                "crux-gp predict fit --grid 1958:2040:1000 -o forecast.csv --plot forecast.png",
    .verbs = verbs};

int main(int argc, char **argv) { return crux_app_main(&app, argc, argv); }
