/* SPDX-License-Identifier: BSD-3-Clause */
/* Walking through a box of an array in a file. */
#include "apps/shard/cli/runs.h"

struct loop {
    int64_t length, file_step, box_step;
};

/* From the file's fastest dimension on. Those of length 1 go, and those that continue one another become one. */
static int find_loops(const crux_shape *shape, bool fortran_order, const crux_extent *box, struct loop *loop,
                      int64_t *start) {
    const int dimensions = shape->dimensions;
    int64_t box_step[CRUX_MAX_DIMENSIONS], step = 1;
    for (int d = dimensions - 1; d >= 0; d--) {
        box_step[d] = step;
        step *= box->to[d] - box->from[d];
    }
    int count = 0;
    step = 1;
    for (int k = 0; k < dimensions; k++) {
        const int d = fortran_order ? k : dimensions - 1 - k;
        const struct loop next = {box->to[d] - box->from[d], step, box_step[d]};
        struct loop *last = &loop[count > 0 ? count - 1 : 0];
        *start += box->from[d] * step;
        step *= shape->length[d];
        if (next.length == 1) continue;
        if (count > 0 && next.file_step == last->length * last->file_step &&
            next.box_step == last->length * last->box_step)
            last->length *= next.length;
        else
            loop[count++] = next;
    }
    return count;
}

crux_status job_for_runs(const crux_shape *shape, bool fortran_order, const crux_extent *box,
                         crux_status (*visit)(void *data, const struct job_run *run), void *data) {
    struct loop loop[CRUX_MAX_DIMENSIONS] = {{1, 1, 1}};
    int64_t start = 0;
    const int loops = find_loops(shape, fortran_order, box, loop, &start);
    const int64_t size = crux_extent_size(box);
    for (int64_t number = 0; number * loop->length < size; number++) {
        struct job_run run = {loop->length, start, loop->file_step, 0, loop->box_step};
        int64_t rest = number;
        for (int k = 1; k < loops; k++) {
            run.in_file += rest % loop[k].length * loop[k].file_step;
            run.in_box += rest % loop[k].length * loop[k].box_step;
            rest /= loop[k].length;
        }
        CRUX_TRY(visit(data, &run));
    }
    return CRUX_OK;
}
