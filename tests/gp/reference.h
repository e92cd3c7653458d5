/* SPDX-License-Identifier: BSD-3-Clause */
/* The independent reference for the solvers: the textbook formulas, dense, in long double, on one rank. */
#ifndef CRUX_TESTS_GP_REFERENCE_H
#define CRUX_TESTS_GP_REFERENCE_H

#include "apps/gp/solver.h"

extern const struct gp_solver gp_reference_solver;

/* Calls of its `solve` so far, and the call that it ends with CRUX_ERR_INTERRUPTED, or 0. */
extern int gp_reference_solves, gp_reference_interrupt_at;

/* k(a, b), with `white` counted only if they are the `same` row. If `slots` is not NULL, adds `weight` times the
 * derivatives to it. */
long double gp_reference_kernel(const crux_gp_program *program, const double *a, const double *b, bool same,
                                long double weight, long double *slots);

#endif
