/* SPDX-License-Identifier: BSD-3-Clause */
/* Making StarPU's MPI thread give way while it waits for messages, since it shares a core with a worker. */
#ifndef CRUX_RUNTIME_START_POLLING_H
#define CRUX_RUNTIME_START_POLLING_H

#include <stdbool.h>

/* Open MPI does it by a setting, which ranks.c gives before MPI starts, and there this has no effect. */
void polling_give_way(bool yes);

#endif
