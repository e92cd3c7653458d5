/* SPDX-License-Identifier: BSD-3-Clause */
/* StarPU, MPI, hwloc and PoCL take their settings from the environment, and leave signal handlers behind. Between
 * environment_enter() and environment_leave() the process may be changed for them; afterwards it is as the host had it.
 */
#ifndef CRUX_RUNTIME_START_ENVIRONMENT_H
#define CRUX_RUNTIME_START_ENVIRONMENT_H

#include <crux/status.h>
#include <signal.h>
#include <stdbool.h>

struct environment {
    struct sigaction handler[32];
    int changes;
    struct {
        const char *name;
        char *before;
    } change[48];
};

void environment_enter(struct environment *environment);
/* Sets a variable, unless the user has. */
void environment_default(struct environment *environment, const char *name, const char *value);
void environment_force(struct environment *environment, const char *name, const char *value);
void environment_leave(struct environment *environment);

/* A variable's value; NULL if it is unset or empty. */
const char *environment_text(const char *name);
/* A variable that holds a count; `*value` stays if it is unset. */
crux_status environment_count(const char *name, int *value);

#endif
