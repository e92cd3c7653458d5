/* SPDX-License-Identifier: BSD-3-Clause */
/* The arguments and operands of a task of local variances. */
#ifndef CRUX_CODELETS_GP_LOCAL_ARGS_H
#define CRUX_CODELETS_GP_LOCAL_ARGS_H

#include "codelets/gp/program.h"

#include <crux/gp_local_codelets.h>

enum { LOCAL_FEATURES, LOCAL_NOISE, LOCAL_SIDES, LOCAL_LIST, LOCAL_TESTS, LOCAL_EXPLAINED };

struct local_args {
    struct gp_args gp;
    crux_gp_cluster cluster;
};

/* The cluster's part of the list, the test rows or the result. */
static inline crux_view local_part(const crux_task *task, int operand) {
    const crux_gp_cluster c = ((const struct local_args *)task->args)->cluster;
    const crux_view whole = task->operand[operand];
    return operand == LOCAL_LIST ? crux_view_block(whole, c.first_entry, 0, c.entries, 1)
                                 : crux_view_block(whole, c.first_test, 0, c.tests, whole.columns);
}

static inline void local_fail(const crux_task *task) {
    crux_task_fail(task, CRUX_ERR_NOT_SPD, "the covariance of a test row's neighbours is not positive definite");
}

#endif
