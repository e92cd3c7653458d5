/* SPDX-License-Identifier: BSD-3-Clause */
/* Walking through a box of an array. */
#include "formats/runs.h"

struct loop {
    int64_t length, array_step, box_step;
};

/* The first loop is the run. */
struct walk {
    int loops;
    struct loop loop[CRUX_MAX_DIMENSIONS + 1];
    int64_t start, size;
};

/* From the array's fastest dimension on. Those of length 1 go, and those that continue one another become one. */
static void add_loops(struct walk *walk, const int64_t *shape, bool fortran_order, const crux_extent *box) {
    const int dimensions = box->dimensions;
    int64_t box_step[CRUX_MAX_DIMENSIONS], step = 1;
    for (int d = dimensions - 1; d >= 0; d--) {
        box_step[d] = step;
        step *= box->to[d] - box->from[d];
    }
    walk->size = step;
    step = 1;
    for (int k = 0; k < dimensions; k++) {
        const int d = fortran_order ? k : dimensions - 1 - k;
        const struct loop next = {box->to[d] - box->from[d], step, box_step[d]};
        struct loop *last = &walk->loop[walk->loops > 0 ? walk->loops - 1 : 0];
        walk->start += box->from[d] * step;
        step *= shape[d];
        if (next.length == 1) continue;
        if (walk->loops > 0 && next.array_step == last->length * last->array_step &&
            next.box_step == last->length * last->box_step)
            last->length *= next.length;
        else
            walk->loop[walk->loops++] = next;
    }
}

static crux_status take_walk(const struct walk *walk, crux_run_visitor *visit, void *data) {
    const struct loop *loop = walk->loop;
    for (int64_t number = 0; number * loop->length < walk->size; number++) {
        crux_box_run run = {loop->length, walk->start, loop->array_step, 0, loop->box_step};
        int64_t rest = number;
        for (int k = 1; k < walk->loops; k++) {
            run.in_array += rest % loop[k].length * loop[k].array_step;
            run.in_box += rest % loop[k].length * loop[k].box_step;
            rest /= loop[k].length;
        }
        CRUX_TRY(visit(data, &run));
    }
    return CRUX_OK;
}

crux_status crux_for_runs(const int64_t *shape, bool fortran_order, const crux_extent *box, crux_run_visitor *visit,
                          void *data) {
    struct walk walk = {.loop = {{1, 1, 1}}};
    add_loops(&walk, shape, fortran_order, box);
    return take_walk(&walk, visit, data);
}

/* The run starts as one element, which only dense loops continue. */
crux_status crux_for_dense_runs(const int64_t *shape, const crux_extent *box, crux_run_visitor *visit, void *data) {
    struct walk walk = {.loops = 1, .loop = {{1, 1, 1}}};
    add_loops(&walk, shape, false, box);
    return take_walk(&walk, visit, data);
}
