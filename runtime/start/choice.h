/* SPDX-License-Identifier: BSD-3-Clause */
/* Which workers a rank starts. */
#ifndef CRUX_RUNTIME_START_CHOICE_H
#define CRUX_RUNTIME_START_CHOICE_H

#include "runtime/context.h"
#include "runtime/start/gpus.h"

struct choice {
    int cpus;
    struct gpus cuda;
    struct portion opencl; /* StarPU's device numbers. */
    int opencl_seen;       /* All that StarPU will find, used or not. */
    const char *scheduler;
};

/* From the options, the rank's place on its node, the devices there, and STARPU_* variables, which win.
 * `choice->cuda` is given. */
crux_status choose_workers(struct choice *choice, const crux_context *context, const crux_options *options,
                           struct environment *environment);

#endif
