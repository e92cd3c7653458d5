/* SPDX-License-Identifier: BSD-3-Clause */
/* StarPU's MPI thread calls MPI_Test on each open request in turn, for ever, and has no hook. MPICH never yields in
 * that call, so each message would wait for the end of a time slice. MPI's profiling interface lets Crux add the yield.
 */
#include "runtime/start/polling.h"

#include <mpi.h>
#include <sched.h>
#include <stdatomic.h>
#include <stddef.h>

static atomic_bool gives_way;

void polling_give_way(bool yes) { gives_way = yes; }

#ifndef OPEN_MPI
/* Yields once in a round of the requests, which it tells by one of them, and only if none has ended in that round.
 * Weak, so that a profiler's definition may replace it. */
__attribute__((weak, visibility("default"))) int MPI_Test(MPI_Request *request, int *flag, MPI_Status *status) {
    static _Thread_local const MPI_Request *first_open;
    const int error = PMPI_Test(request, flag, status);
    if (error != MPI_SUCCESS || *flag || !gives_way)
        first_open = NULL;
    else if (!first_open)
        first_open = request;
    else if (first_open == request)
        sched_yield();
    return error;
}
#endif
