/* SPDX-License-Identifier: BSD-3-Clause */
/* Convolution with the PSF, and binning. After the tables, the operands are the brightness and the image. */
#include "codelets/lens/task.h"

CRUX_CPU_DECLARE(lens_observe_cpu);

struct work {
    crux_view samples, frames;
    struct device_optics optics;
};

static struct work lay_out(const struct lens_plan *plan, int64_t points, struct arena *arena) {
    struct work w = {.samples = arena_take(arena, lens_grid(plan), points)};
    w.frames = arena_take(arena, lens_frame(plan), points);
    w.optics = lens_optics_take(plan, arena, points);
    return w;
}

static void run_on_device(const crux_task *task) {
    const struct lens_plan *plan = &((const struct lens_args *)task->args)->plan;
    const crux_view brightness = task->operand[LENS_TABLE_COUNT], image = task->operand[LENS_TABLE_COUNT + 1];
    struct arena arena = {0};
    lay_out(plan, image.columns, &arena);
    if (!arena_open(&arena, task, task->type, false)) return;
    const struct work w = lay_out(plan, image.columns, &arena);
    crux_launch(task, "to_planes", crux_groups(brightness.rows * image.columns), 1,
                CRUX_ARGS(LENS_TABLE_VIEWS(task), CRUX_INT(brightness.rows), CRUX_INT(image.columns),
                          CRUX_VIEW(brightness), CRUX_VIEW(w.samples)));
    lens_launch_optics(task, &w.optics, plan->all, false, w.samples, w.frames);
    crux_launch(task, "from_frames", crux_groups(image.rows * image.columns), 1,
                CRUX_ARGS(LENS_TABLE_VIEWS(task), CRUX_INT(image.columns), CRUX_VIEW(w.frames), CRUX_VIEW(image)));
}

static void submit_example(crux_sequence *sequence, crux_example *example, crux_type type) {
    for (int wide = 0; wide < 2; wide++) {
        crux_lens_scene *scene = lens_example_scene(sequence, type, wide);
        if (!scene) return;
        const crux_tile brightness = crux_example_tile(example, CRUX_FLOAT64, lens_grid(&scene->plan), 2, 0);
        crux_submit_lens_observe(sequence, scene, brightness,
                                 crux_example_tile(example, CRUX_FLOAT64, scene->plan.all.pixels, 2, 0));
        crux_lens_scene_destroy(&scene);
    }
}

const crux_codelet lens_observe_codelet = {
    .name = "lens_observe",
    .cpu = CRUX_CPU_TABLE(lens_observe_cpu),
    .device = run_on_device,
    .kernels = &CRUX_KERNELS,
    .example = submit_example,
};

void crux_submit_lens_observe(crux_sequence *sequence, const crux_lens_scene *scene, crux_tile brightness,
                              crux_tile image) {
    const int64_t n = crux_tile_columns(image);
    if (!crux_require(sequence, &lens_observe_codelet,
                      crux_tile_is(brightness, CRUX_FLOAT64, lens_grid(&scene->plan), n) &&
                          crux_tile_is(image, CRUX_FLOAT64, scene->plan.all.pixels, n),
                      "the tiles must be float64, with a row for each sample and for each pixel, and as many columns"))
        return;
    const struct lens_args args = {.plan = scene->plan};
    crux_submit(sequence,
                &(crux_call){&lens_observe_codelet, scene->type, CRUX_CALL_ARGS(args),
                             CRUX_OPERANDS(LENS_TABLE_OPERANDS(scene), {brightness, CRUX_READ}, {image, CRUX_WRITE}),
                             (double)n * scene->optics_flops});
}
