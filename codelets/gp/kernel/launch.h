/* SPDX-License-Identifier: BSD-3-Clause */
/* Kernel matrices within a device's task whose arguments start with a gp_args. `table` is from gp_upload(). */
#ifndef CRUX_CODELETS_GP_KERNEL_LAUNCH_H
#define CRUX_CODELETS_GP_KERNEL_LAUNCH_H

#include <crux/codelet.h>

void gp_launch_cross(const crux_task *task, crux_view table, crux_view a, crux_view b, crux_view k);
/* The data of `variance` may be NULL. */
void gp_launch_lower(const crux_task *task, crux_view table, crux_view a, crux_view variance, crux_view k);

#endif
