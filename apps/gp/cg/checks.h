/* SPDX-License-Identifier: BSD-3-Clause */
/* Which test rows are solved to check the estimates of their variances. */
#ifndef CRUX_APPS_GP_CG_CHECKS_H
#define CRUX_APPS_GP_CG_CHECKS_H

#include "apps/gp/cg/state.h"

enum { CG_MOST_CHECKS = 2 * CG_CHECKS };

struct cg_checks {
    int count;
    int64_t row[CG_MOST_CHECKS];
    double solved[CG_MOST_CHECKS];
};

/* Collective. Adds CG_CHECKS rows, the same on every rank. */
crux_status cg_add_checks(const struct gp_problem *problem, struct cg_tests tests, struct cg_estimates estimates,
                          struct cg_checks *checks);

#endif
