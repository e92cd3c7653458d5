/* SPDX-License-Identifier: BSD-3-Clause */
/* Numbers such as -99.99 that stand for no value, and would otherwise be fitted. */
#ifndef CRUX_APPS_GP_CLI_SENTINEL_H
#define CRUX_APPS_GP_CLI_SENTINEL_H

#include "apps/gp/cli/rows.h"

/** Warns if the least or the greatest of values[i * stride], NaN aside, looks like one. */
crux_status gp_warn_of_sentinels(crux_run *run, const gp_rows *rows, const char *column, const double *values,
                                 int64_t stride);

#endif
