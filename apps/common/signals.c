/* SPDX-License-Identifier: BSD-3-Clause */
/* Signals that ask a run to stop, and the clock of its checkpoints. A signal may reach one rank or all, at different
 * times, so the ranks act only on what they have agreed. */
#include "apps/common/state.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>

#define CHECKPOINT_SECONDS 600

/* A handler may run on any thread. */
static _Atomic(crux_context *) target;
static atomic_int caught, handlers_running;
static atomic_llong caught_at_ms;

static void on_signal(int number) {
    const int saved_errno = errno;
    const long long now_ms = (long long)(1000 * crux_clock());

    int none = 0;
    if (atomic_compare_exchange_strong(&caught, &none, number)) {
        caught_at_ms = now_ms;
        handlers_running++;
        crux_context *context = target;
        if (context) crux_context_interrupt(context);
        handlers_running--;
    } else if (number == SIGINT && caught_at_ms > 0 && now_ms - caught_at_ms >= 1000) {
        /* A second Ctrl-C will not wait. Sooner than this, it is one request that was sent to the process and also
         * to its group, and it must not cut the checkpoint short. */
        signal(SIGINT, SIG_DFL);
        raise(SIGINT);
    }
    errno = saved_errno;
}

void crux_catch_signals(crux_context *context) {
    static const int numbers[] = {SIGINT, SIGTERM, SIGUSR2};
    target = context;
    while (handlers_running > 0) continue; /* The context that one is using may be about to go. */
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    sigemptyset(&action.sa_mask);
    for (int i = 0; i < CRUX_LEN(numbers); i++) sigaction(numbers[i], &action, NULL);
}

void crux_run_catch_signals(crux_run *run) { crux_catch_signals(run->state->signals_deferred ? NULL : run->context); }

void crux_run_defer_signals(crux_run *run, bool defer) {
    run->state->signals_deferred = defer;
    crux_run_catch_signals(run);
}

bool crux_signal_caught(void) { return caught != 0; }

int crux_run_signal(crux_run *run) {
    double number = caught;
    if (run->group) crux_group_max(run->group, &number, 1);
    return (int)number;
}

crux_status crux_run_interrupted(crux_run *run) {
    return crux_run_signal(run) ? CRUX_FAIL(CRUX_ERR_INTERRUPTED, "interrupted") : CRUX_OK;
}

bool crux_run_checkpoint_due(crux_run *run) {
    const double now = crux_run_seconds(run), every = crux_run_number(run, "checkpoint-every", CHECKPOINT_SECONDS);
    double due = caught || now - run->state->checkpoint_at >= every;
    if (run->group) crux_group_max(run->group, &due, 1);
    if (due > 0) run->state->checkpoint_at = now;
    return due > 0;
}
