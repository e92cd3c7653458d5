/* SPDX-License-Identifier: BSD-3-Clause */
/* The Cholesky factor of a tile. */
#include "codelets/blas/args.h"
#include "codelets/blas/potrf/failure.h"

#include <crux/launch.h>

CRUX_CPU_DECLARE(blas_potrf_cpu);

static void run_on_device(const crux_task *task) { potrf_report(task, crux_device_potrf(task, task->operand[0])); }

static void submit_example(crux_sequence *sequence, crux_example *example, crux_type type) {
    crux_submit_potrf(sequence, crux_example_tile(example, type, 70, 70, 70));
}

const crux_codelet blas_potrf_codelet = {
    .name = "potrf",
    .cpu = CRUX_CPU_TABLE(blas_potrf_cpu),
    .device = run_on_device,
    .example = submit_example,
};

void crux_submit_potrf(crux_sequence *sequence, crux_tile a) { blas_submit_in_place(sequence, &blas_potrf_codelet, a); }
