/* SPDX-License-Identifier: BSD-3-Clause */
/* Where a rank's workers spend their time, by codelet. It needs no tracing in StarPU. */
#ifndef CRUX_PROFILE_H
#define CRUX_PROFILE_H

#include <crux/context.h>

CRUX_BEGIN_DECLS

/** The tasks of one codelet in one precision, on one kind of worker. */
typedef struct crux_cost {
    const char *codelet;
    crux_type type;
    crux_device device;
    int64_t tasks;
    /** Summed over the workers. On a core, inside the kernel. On a device, from the launch until the worker has seen
     *  the end, which includes the wait behind the task before. */
    double seconds;
    double flops; /**< As the tasks declare them. */
    double bytes; /**< Of their tiles and patches, whole. Buffers do not count. */
} crux_cost;

/** Has the tasks that are submitted from now on timed, or no longer. */
CRUX_API void crux_profile_enable(crux_context *context, bool enabled);
/** Hands `take` the costs of the tasks that have ended since the last call, the longest first, and forgets them. */
CRUX_API crux_status crux_profile_take(crux_context *context, void (*take)(void *data, const crux_cost *cost),
                                       void *data);

CRUX_END_DECLS
#endif
