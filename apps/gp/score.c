/* SPDX-License-Identifier: BSD-3-Clause */
/* Scores of Gaussian predictions (Gneiting and Raftery 2007). */
#include <crux/gp.h>
#include <math.h>

/* The weight of a miss in the interval score: 2 / (1 - 0.95). */
static const double miss_weight = 40;

static void add_row(crux_gp_scores *sum, double miss, double sd) {
    const double z = miss / sd, half_width = CRUX_GP_Z95 * sd;
    sum->interval += 2 * half_width + miss_weight * fmax(miss - half_width, 0);
    sum->coverage += miss <= half_width;
    if (sd == 0) { /* The limits for a point forecast. */
        sum->nlpd += miss > 0 ? INFINITY : -INFINITY;
        sum->crps += miss;
        return;
    }
    sum->nlpd += z * z / 2 + log(sd * sqrt(2 * M_PI));
    sum->crps += miss * erf(z / M_SQRT2) + sd * (sqrt(2 / M_PI) * exp(-z * z / 2) - 1 / sqrt(M_PI));
}

crux_gp_scores crux_gp_score(int64_t rows, const double *y, const double *mean, const double *sd_y) {
    crux_gp_scores sum = {0};
    for (int64_t i = 0; i < rows; i++) {
        const double miss = fabs(y[i] - mean[i]);
        sum.rmse += miss * miss;
        sum.mae += miss;
        if (sd_y) add_row(&sum, miss, sd_y[i]);
    }
    const double n = rows > 0 ? (double)rows : NAN, with_sd = sd_y ? n : NAN;
    return (crux_gp_scores){.rmse = sqrt(sum.rmse / n),
                            .mae = sum.mae / n,
                            .nlpd = sum.nlpd / with_sd,
                            .crps = sum.crps / with_sd,
                            .interval = sum.interval / with_sd,
                            .coverage = sum.coverage / with_sd};
}
