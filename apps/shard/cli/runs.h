/* SPDX-License-Identifier: BSD-3-Clause */
/* A box of an array in a file, as runs of elements at even steps, in the file's order. */
#ifndef CRUX_SHARD_CLI_RUNS_H
#define CRUX_SHARD_CLI_RUNS_H

#include <crux/tensor.h>

/* A place counts elements: of the whole array in the file, or of the box alone in C order. */
struct job_run {
    int64_t length;
    int64_t in_file, file_step;
    int64_t in_box, box_step;
};

/* Visits the longest runs that there are, until a visit fails. */
crux_status job_for_runs(const crux_shape *shape, bool fortran_order, const crux_extent *box,
                         crux_status (*visit)(void *data, const struct job_run *run), void *data);

#endif
