/* SPDX-License-Identifier: BSD-3-Clause */
/* The deflection of a lens at a list of positions. After the tables, the operands are x, the positions and alpha. */
#include "codelets/lens/task.h"

CRUX_CPU_DECLARE(lens_deflect_cpu);

static void run_on_device(const crux_task *task) {
    const struct lens_args *args = task->args;
    const crux_view *in = task->operand + LENS_TABLE_COUNT, x = in[0], positions = in[1], alpha = in[2];
    const crux_view constants = crux_scratch(task, task->type, args->plan.constants + 1, x.columns);
    const crux_view valid = crux_scratch(task, CRUX_FLOAT64, 1, x.columns);
    lens_launch_prepare(task, x, (crux_view){0}, constants, valid);
    crux_launch(task, "deflect", crux_groups(alpha.rows / 2 * x.columns), 1,
                CRUX_ARGS(LENS_TABLE_VIEWS(task), CRUX_INT(alpha.rows / 2), CRUX_INT(x.columns),
                          CRUX_INT(positions.data != NULL), CRUX_VIEW(constants), CRUX_VIEW(valid),
                          CRUX_VIEW(lens_view_or(positions, x)), CRUX_VIEW(alpha)));
}

static void submit_example(crux_sequence *sequence, crux_example *example, crux_type type) {
    crux_lens_scene *scene = lens_example_scene(sequence, type, false);
    if (!scene) return;
    const crux_tile x = lens_example_points(example, scene),
                    positions = crux_example_tile(example, CRUX_FLOAT64, 75, 2, 0);
    crux_submit_lens_deflect(sequence, scene, x, positions,
                             crux_example_tile(example, CRUX_FLOAT64, 150, crux_tile_columns(x), 0));
    crux_lens_scene_destroy(&scene);
}

const crux_codelet lens_deflect_codelet = {
    .name = "lens_deflect",
    .cpu = CRUX_CPU_TABLE(lens_deflect_cpu),
    .device = run_on_device,
    .kernels = &CRUX_KERNELS,
    .example = submit_example,
};

void crux_submit_lens_deflect(crux_sequence *sequence, const crux_lens_scene *scene, crux_tile x, crux_tile positions,
                              crux_tile alpha) {
    const int64_t m = lens_position_count(scene, positions), n = crux_tile_columns(x);
    if (!crux_require(sequence, &lens_deflect_codelet,
                      lens_is_points(scene, x) && lens_is_absent_or(positions, m, 2) &&
                          crux_tile_is(alpha, CRUX_FLOAT64, 2 * m, n),
                      "the tiles must be float64: x of a row a parameter, m x 2 positions, and alpha of 2 m rows"))
        return;
    const struct lens_args args = {.plan = scene->plan};
    crux_submit(sequence, &(crux_call){&lens_deflect_codelet, scene->type, CRUX_CALL_ARGS(args),
                                       CRUX_OPERANDS(LENS_TABLE_OPERANDS(scene), {x, CRUX_READ}, {positions, CRUX_READ},
                                                     {alpha, CRUX_WRITE}),
                                       (double)(m * n) * scene->sample_flops / 2});
}
