/* SPDX-License-Identifier: BSD-3-Clause */
#include "codelets/lens/observe/order.h"
#include "codelets/lens/optics.h"

struct work {
    struct optics optics;
    crux_view samples, pixels;
};

static struct work lay_out(const crux_task *task, struct arena *arena) {
    const struct lens_plan *plan = task->operand[LENS_INTEGERS].data;
    struct work w = {.optics = optics_take(task, plan->all, arena)};
    w.samples = optics_take_samples(arena, lens_grid(plan));
    w.pixels = arena_take(arena, optics_image_size(plan), 1);
    return w;
}

CRUX_CPU_FUNCTION(lens_observe_cpu) {
    const struct lens_plan *plan = task->operand[LENS_INTEGERS].data;
    const crux_view brightness = task->operand[LENS_TABLE_COUNT], image = task->operand[LENS_TABLE_COUNT + 1];
    struct arena arena = {0};
    lay_out(task, &arena);
    if (!arena_open(&arena, task, task->type, true)) return;
    const struct work w = lay_out(task, &arena);
    real *samples = column_of(w.samples, 0), *pixels = column_of(w.pixels, 0);
    optics_start(&w.optics);
    for (int64_t point = 0; point < image.columns; point++) {
        for (int k = 0; k < brightness.rows; k++)
            samples[k] = (real)CRUX_VIEW_AT(double, brightness, fine_index(plan, k), point);
        optics_forward(&w.optics, samples, pixels);
        for (int64_t j = 0; j < plan->ny; j++)
            for (int i = 0; i < plan->nx; i++)
                CRUX_VIEW_AT(double, image, j * plan->nx + i, point) = pixels[j * plan->pitch + i];
    }
}
