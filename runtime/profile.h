/* SPDX-License-Identifier: BSD-3-Clause */
/* The costs that <crux/profile.h> hands out. */
#ifndef CRUX_RUNTIME_PROFILE_H
#define CRUX_RUNTIME_PROFILE_H

#include <crux/profile.h>
#include <pthread.h>

struct profile {
    bool enabled; /* The submitting thread's. */
    pthread_mutex_t mutex;
    crux_cost *cost;
    int64_t count, capacity;
    bool lost; /* Memory ran out. */
};

/* From any thread. */
void profile_add(struct profile *profile, crux_cost task);

#endif
