/* SPDX-License-Identifier: BSD-3-Clause */
/* Gaussian-process regression from C: learns a noisy sine, and predicts a point between the rows.
 * It runs alone or under mpirun. */
#include <crux/crux.h>
#include <math.h>
#include <stdio.h>

enum { ROWS = 400 };

static crux_status regress(crux_gp_model *gp, double at, double *mean, double *sd) {
    double x[ROWS], y[ROWS];
    for (int i = 0; i < ROWS; i++) {
        x[i] = 10.0 * i / ROWS;
        y[i] = sin(x[i]) + 0.1 * crux_random_normal(0, crux_random_stream("noise"), i);
    }
    CRUX_TRY(crux_gp_set_option(gp, "kernel", "rbf"));
    CRUX_TRY(crux_gp_set_data(gp, &(crux_gp_data){.rows = ROWS, .columns = 1, .x = x, .y = y}));
    CRUX_TRY(crux_gp_optimize(gp));
    CRUX_TRY(crux_gp_fit(gp, false));
    return crux_gp_predict(gp, 1, &at, NULL, mean, sd, NULL);
}

int main(void) {
    crux_context *context = NULL;
    crux_gp_model *gp = NULL;
    const double at = 4.321;
    double mean = 0, sd = 0;
    crux_status status = crux_context_create(&context, NULL);
    if (status == CRUX_OK) status = crux_gp_create(&gp, crux_context_group(context));
    if (status == CRUX_OK) status = regress(gp, at, &mean, &sd);
    if (crux_launcher_rank() == 0 && status != CRUX_OK) fprintf(stderr, "%s\n", crux_error_message());
    if (crux_launcher_rank() == 0 && status == CRUX_OK) printf("sin(%g) = %.3f +- %.3f\n", at, mean, sd);
    crux_gp_destroy(&gp);
    crux_context_destroy(&context);
    return !(fabs(mean - sin(at)) < 4 * sd && sd < 0.03);
}
