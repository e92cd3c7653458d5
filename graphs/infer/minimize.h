/* SPDX-License-Identifier: BSD-3-Clause */
/* Minimisers of a function of a few numbers within bounds, each a state and a step. The caller's loop owns progress and
 * the limit on steps:
 *
 *     crux_minimizer_create(&m, &crux_lbfgs, &objective, &options, start);
 *     while (m->stop == CRUX_STOP_NOT_YET && m->steps < limit) CRUX_TRY(crux_minimizer_step(m));
 *
 * They are deterministic: the same answers from the objective bring the same questions. */
#ifndef CRUX_GRAPHS_INFER_MINIMIZE_H
#define CRUX_GRAPHS_INFER_MINIMIZE_H

#include <crux/status.h>
#include <stdbool.h>
#include <stdint.h>

/* The arrays must outlive the minimiser. */
typedef struct crux_objective {
    int size;
    const double *low, *high; /* Finite. */
    const double *unit;       /* For each variable, a change that matters about equally; NULL means 1. */
    /* A value or gradient that is not finite marks a point that cannot be used, and only shortens the step. A status
     * other than CRUX_OK ends the step; the minimiser can then only be destroyed. */
    crux_status (*evaluate)(void *data, const double *x, double *value, double *gradient);
    void *data;
} crux_objective;

typedef struct crux_minimize_options {
    double gain;     /* L-BFGS stops when a step gains less than this share of max(|value|, 1). */
    double gradient; /* All stop when no direction that the bounds leave free has a steeper slope. */
    double rate;     /* Adam's step, in units. */
} crux_minimize_options;

typedef enum crux_stop {
    CRUX_STOP_NOT_YET,
    CRUX_STOP_GRADIENT,
    CRUX_STOP_GAIN,
    CRUX_STOP_STALLED,  /* No lower value can be told from rounding errors, or reached without a failure. */
    CRUX_STOP_BAD_START /* The start cannot be used. */
} crux_stop;

typedef struct crux_minimizer crux_minimizer;

typedef struct crux_minimize_method {
    crux_status (*create)(crux_minimizer *m); /* Allocates `state`, as one block. */
    crux_status (*step)(crux_minimizer *m);
} crux_minimize_method;

extern const crux_minimize_method crux_lbfgs, crux_adam;

struct crux_minimizer {
    double value, *x, *gradient; /* The best point so far. A variable on a bound equals it exactly. */
    int64_t steps, evaluations;
    crux_stop stop;

    const crux_minimize_method *method;
    crux_objective objective;
    crux_minimize_options options;
    void *state;
};

/* Evaluates `start`, moved within the bounds. */
crux_status crux_minimizer_create(crux_minimizer **m, const crux_minimize_method *method,
                                  const crux_objective *objective, const crux_minimize_options *options,
                                  const double *start);
/* Moves once, which may take several evaluations, and sets `stop` if it has converged. */
crux_status crux_minimizer_step(crux_minimizer *m);
void crux_minimizer_destroy(crux_minimizer **m);

/* For the methods: evaluates x, and keeps it if it is the best. The value of an unusable point is +infinity. */
crux_status crux_minimizer_try(crux_minimizer *m, const double *x, double *value, double *gradient);
/* For the methods: the best point's slope along variable i, or 0 if a bound blocks the way down. */
double crux_minimizer_free_slope(const crux_minimizer *m, int i);

#endif
