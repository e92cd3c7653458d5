/* SPDX-License-Identifier: BSD-3-Clause */
/* A box of an array, in a file or in memory, as runs of elements at even steps, in the array's order. */
#ifndef CRUX_FORMATS_RUNS_H
#define CRUX_FORMATS_RUNS_H

#include <crux/patch.h>

/** A place counts elements: of the whole array, or of the box alone in C order. */
typedef struct crux_box_run {
    int64_t length;
    int64_t in_array, array_step;
    int64_t in_box, box_step;
} crux_box_run;

typedef crux_status crux_run_visitor(void *data, const crux_box_run *run);

/** Visits the longest runs that there are, until a visit fails. `shape` has the dimensions of the box. */
crux_status crux_for_runs(const int64_t *shape, bool fortran_order, const crux_extent *box, crux_run_visitor *visit,
                          void *data);
/** The same for an array in C order, with runs whose steps are all 1. */
crux_status crux_for_dense_runs(const int64_t *shape, const crux_extent *box, crux_run_visitor *visit, void *data);

#endif
