/* SPDX-License-Identifier: BSD-3-Clause */
/* The training rows, and what is worked out from them before any solver sees them. Where the ranks hold
 * the rows in shares, whatever goes through all rows is collective, and an array with a value a row is this rank's
 * part. */
#ifndef CRUX_APPS_GP_DATA_H
#define CRUX_APPS_GP_DATA_H

#include "apps/gp/kernel.h"
#include "apps/gp/options.h"

/* ---- data.c ---- */

struct gp_data {
    int64_t rows;        /* Of the whole table. */
    crux_group *sharers; /* The ranks that hold it in shares, in their order; NULL if each has all. */
    int64_t first, held; /* This rank's rows. */
    int columns;
    double *x, *y;
    double *y_error; /* Or NULL. */
    char **names, *y_name;
    double *centre; /* Each column's mean. */
    double *spread; /* Its standard deviation, or 1 if it is constant. */
    double *range;  /* Its largest value less its least. */
    bool y_varies;
    double error_variance; /* The mean square of y_error. */
    uint64_t digest;       /* Of all the values and their places, however they are shared. */
};

/* Only the names, and room for the statistics, in `centre`: the rows stay 0. Free `data` after a failure too. */
crux_status gp_data_name(struct gp_data *data, const crux_gp_data *given);
/* Checks and copies the table, or with `sharers` this rank's share of it. Free `data` after a failure too. */
crux_status gp_data_copy(struct gp_data *data, const crux_gp_data *given, crux_group *sharers);
void gp_data_free(struct gp_data *data);
/* That x is finite, and y_error, which may be NULL, finite and not negative. */
crux_status gp_check_rows(const struct gp_data *data, int64_t rows, const double *x, const double *y_error);

/* ---- share.c: collective, unless `sharers` is NULL ---- */

static inline bool gp_holds(const struct gp_data *data, int64_t row) {
    return row >= data->first && row < data->first + data->held;
}

/* Sums over the shares. An array in which each rank has filled its own places among zeros is thus gathered. */
void gp_sum_shares(crux_group *sharers, double *values, int64_t count);
double gp_total(crux_group *sharers, double value);
double gp_greatest(crux_group *sharers, double value);
crux_status gp_agree(crux_group *sharers, crux_status status);
/* Where this rank's `count` items lie when all are put in the order of the ranks, and how many those are. */
crux_status gp_line_up(crux_group *sharers, int64_t count, int64_t *first, int64_t *total);
/* The x of a row of the whole table, on every rank. */
void gp_fetch_row(const struct gp_data *data, int64_t row, double *x);

/* ---- mean.c ---- */

/* The mean's basis on some rows: orthogonal functions of mean square 1, as many as are independent there. */
struct gp_basis {
    int size, terms; /* The terms are 1, then the columns of x, centred and divided by their spread. */
    double *h;       /* rows x size */
    double *weights; /* size x terms: each function as a sum of the terms. */
};

crux_status gp_basis_create(struct gp_basis *basis, int terms, const struct gp_data *data);
void gp_basis_free(struct gp_basis *basis);

/* y as the solvers see it: less its least-squares mean function, in units of the square root of v. */
struct gp_target {
    struct gp_basis basis;
    double *trend;  /* 1 + columns: that function's value at the centre, and its slopes. */
    double v, unit; /* The mean square about it, or 1 if `explained`, and its root. */
    bool explained; /* Nothing is left of y. */
    double *y;
    double *y_variance; /* Or NULL. */
};

/* Free `target` after a failure too. */
crux_status gp_target_create(struct gp_target *target, const struct gp_data *data, const struct gp_setting *mean);
void gp_target_free(struct gp_target *target);
/* The mean function, laid out as `trend`, for a solver's coefficients. */
void gp_mean_function(const struct gp_target *target, const struct gp_data *data, const double *beta, double *function);
double gp_mean_at(const struct gp_data *data, const double *function, const double *x);

/* ---- defaults.c ---- */

/* Gives every parameter its reference, and a start if it has none. */
crux_status gp_apply_defaults(crux_gp_kernel *kernel, struct gp_parameter *noise, const struct gp_data *data,
                              const struct gp_target *target);

/* ---- period.c ---- */

/* The period of the highest Lomb-Scargle peak of y against t[i * stride], after a cubic trend is removed. */
crux_status gp_find_period(crux_group *sharers, int64_t rows, const double *t, int64_t stride, const double *y,
                           double *period);

/* ---- subset.c ---- */

/* Collective, unless `group` is NULL. Chooses `count` rows, and sets those that this rank holds in `chosen`, which is
 * all false: half in clusters of neighbours, and half at random. The choice does not depend on the ranks. */
crux_status gp_choose_rows(crux_group *group, const struct gp_data *data, int64_t count, uint64_t seed, bool *chosen);

#endif
