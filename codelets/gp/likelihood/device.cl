/* SPDX-License-Identifier: BSD-3-Clause */
/* The small steps of one point's likelihood, between the kernel tile, the BLAS and the gradient's reduction. But for
 * `add_diagonal`, each is one work group. */
#include "codelets/gp/likelihood/formula.h"

CRUX_KERNEL void apply_point(int64_t count, int64_t links, CRUX_MATRIX(const double, table),
                             CRUX_MATRIX(const double, point), CRUX_MATRIX(double, numbers)) {
    CRUX_LOCAL_FOR (i, count) CRUX_AT(numbers, i, 0) = CRUX_AT(table, i, 0);
    CRUX_GLOBAL_BARRIER();
    if (CRUX_ITEM == 0)
        gp_apply_links(links, &CRUX_AT(table, count, 0), &CRUX_AT(point, 0, 0), &CRUX_AT(numbers, 0, 0));
}

CRUX_KERNEL void add_diagonal(int64_t rows, real jitter, int64_t has_variance, CRUX_MATRIX(const double, noise),
                              CRUX_MATRIX(const double, variance), CRUX_MATRIX(double, a)) {
    CRUX_GRID_FOR (i, rows)
        CRUX_AT(a, i, i) += CRUX_AT(noise, 0, 0) + jitter + (has_variance ? CRUX_AT(variance, i, 0) : 0);
}

/* Gram-Schmidt on L^-1 [H y], and the log-likelihood. A work item keeps to its own rows. */
CRUX_KERNEL void fit_mean(int64_t rows, int64_t width, real offset, CRUX_MATRIX(const double, l),
                          CRUX_MATRIX(double, solved), CRUX_MATRIX(double, value)) {
    CRUX_SHARED double work[CRUX_GROUP_SIZE];
    double square = 0, logs = 0;
    for (int64_t k = 0; k < width; k++)
        for (int64_t j = k; j < width; j++) {
            double mine = 0;
            CRUX_LOCAL_FOR (i, rows) mine += CRUX_AT(solved, i, k) * CRUX_AT(solved, i, j);
            const double product = crux_group_total(work, mine);
            if (j == k) square = product;
            if (j > k)
                CRUX_LOCAL_FOR (i, rows) CRUX_AT(solved, i, j) -= product / square * CRUX_AT(solved, i, k);
        }
    CRUX_LOCAL_FOR (i, rows) logs += gp_log_pivot(CRUX_AT(l, i, i), CRUX_AT(l, 0, 0));
    logs = crux_group_total(work, logs);
    if (CRUX_ITEM == 0) CRUX_AT(value, 0, 0) = gp_log_likelihood(rows, square, logs, offset);
}

/* Adds up the parts of the gradient's slots, of which there are none if the matrix had no factor. */
CRUX_KERNEL void conclude(int64_t groups, int64_t slots, int64_t count, int64_t links, int64_t dimension,
                          CRUX_MATRIX(const double, table), CRUX_MATRIX(const double, numbers),
                          CRUX_MATRIX(const double, parts), CRUX_MATRIX(double, sums), CRUX_MATRIX(const double, point),
                          CRUX_MATRIX(double, logp), CRUX_MATRIX(double, gradient)) {
    CRUX_SHARED double work[CRUX_GROUP_SIZE];
    for (int64_t slot = 0; slot < slots; slot++) {
        double mine = 0;
        CRUX_LOCAL_FOR (g, groups) mine += CRUX_AT(parts, g, slot);
        const double total = crux_group_total(work, mine);
        if (CRUX_ITEM == 0) CRUX_AT(sums, slot, 0) = total;
    }
    if (CRUX_ITEM == 0)
        CRUX_AT(logp, 0, 0) = gp_conclude(groups > 0 ? CRUX_AT(logp, 0, 0) : NAN, links, &CRUX_AT(table, count, 0),
                                          slots, &CRUX_AT(sums, 0, 0), CRUX_AT(numbers, count - 1, 0), dimension,
                                          &CRUX_AT(point, 0, 0), &CRUX_AT(gradient, 0, 0));
}
