/* SPDX-License-Identifier: BSD-3-Clause */
/* The folder in which StarPU keeps its measurements of the machine, and PoCL its compiled kernels. */
#ifndef CRUX_RUNTIME_START_CACHE_H
#define CRUX_RUNTIME_START_CACHE_H

#include "runtime/start/environment.h"

#include <limits.h>

struct cache {
    char folder[200]; /* StarPU cuts its paths off at 256 bytes. */
    char stamp[PATH_MAX];
    int lock;
};

/* Finds a folder that can be written, since StarPU aborts without one, and points StarPU and PoCL at it. */
crux_status cache_find(struct cache *cache, struct environment *environment);

/* StarPU measures the bus at its first start on a machine, and aborts on files that another process is still writing or
 * that a killed one left. So the first start holds a lock, and a stamp says that it came to its end. `machine` names
 * what StarPU will see. True if this process must measure. */
bool cache_begin_start(struct cache *cache, struct environment *environment, const char *machine);
void cache_end_start(struct cache *cache, bool started);

#endif
