/* SPDX-License-Identifier: BSD-3-Clause */
/* The surface brightness of a lens at a list of positions. After the tables, the operands are x, the amplitudes, the
 * positions, alpha and the brightness. */
#include "codelets/lens/task.h"

CRUX_CPU_DECLARE(lens_light_cpu);

static void run_on_device(const crux_task *task) {
    const struct lens_args *args = task->args;
    const crux_view *in = task->operand + LENS_TABLE_COUNT, x = in[0], positions = in[2], alpha = in[3],
                    brightness = in[4];
    const crux_view constants = crux_scratch(task, task->type, args->plan.constants + 1, x.columns);
    const crux_view valid = crux_scratch(task, CRUX_FLOAT64, 1, x.columns);
    lens_launch_prepare(task, x, in[1], constants, valid);
    crux_launch(task, "light", crux_groups(brightness.rows * x.columns), 1,
                CRUX_ARGS(LENS_TABLE_VIEWS(task), CRUX_INT(brightness.rows), CRUX_INT(x.columns),
                          CRUX_INT(positions.data != NULL), CRUX_INT(alpha.data != NULL), CRUX_INT(args->roles),
                          CRUX_INT(args->only), CRUX_VIEW(constants), CRUX_VIEW(valid),
                          CRUX_VIEW(lens_view_or(positions, x)), CRUX_VIEW(lens_view_or(alpha, x)),
                          CRUX_VIEW(brightness)));
}

static void submit_example(crux_sequence *sequence, crux_example *example, crux_type type) {
    crux_lens_scene *scene = lens_example_scene(sequence, type, true);
    if (!scene) return;
    const crux_tile x = lens_example_points(example, scene);
    const int64_t m = lens_grid(&scene->plan), n = crux_tile_columns(x);
    const crux_tile amplitudes = crux_example_tile(example, CRUX_FLOAT64, scene->plan.linear, n, 0);
    const crux_tile alpha = crux_example_tile(example, CRUX_FLOAT64, 2 * m, n, 0);
    crux_submit_lens_light(sequence, scene, CRUX_LENS_LENS_LIGHT | CRUX_LENS_SOURCE, -1, x, amplitudes, crux_no_tile,
                           alpha, crux_example_tile(example, CRUX_FLOAT64, m, n, 0));
    crux_lens_scene_destroy(&scene);
}

const crux_codelet lens_light_codelet = {
    .name = "lens_light",
    .cpu = CRUX_CPU_TABLE(lens_light_cpu),
    .device = run_on_device,
    .kernels = &CRUX_KERNELS,
    .example = submit_example,
};

void crux_submit_lens_light(crux_sequence *sequence, const crux_lens_scene *scene, unsigned roles, int only,
                            crux_tile x, crux_tile amplitudes, crux_tile positions, crux_tile alpha,
                            crux_tile brightness) {
    const int64_t m = lens_position_count(scene, positions), n = crux_tile_columns(x), linear = scene->plan.linear;
    if (linear == 0) amplitudes = crux_no_tile;
    if (!crux_require(sequence, &lens_light_codelet, only >= -1 && only < scene->plan.parts,
                      "there is no such component") ||
        !crux_require(
            sequence, &lens_light_codelet,
            lens_is_points(scene, x) && (linear == 0 || crux_tile_is(amplitudes, CRUX_FLOAT64, linear, n)) &&
                lens_is_absent_or(positions, m, 2) && lens_is_absent_or(alpha, 2 * m, n) &&
                crux_tile_is(brightness, CRUX_FLOAT64, m, n),
            "the tiles must be float64: x and the amplitudes as the scene has them, m x 2 positions, alpha of 2 m "
            "rows and the brightness of m"))
        return;
    const struct lens_args args = {.plan = scene->plan, .roles = (int32_t)roles, .only = only};
    crux_submit(sequence,
                &(crux_call){&lens_light_codelet, scene->type, CRUX_CALL_ARGS(args),
                             CRUX_OPERANDS(LENS_TABLE_OPERANDS(scene), {x, CRUX_READ}, {amplitudes, CRUX_READ},
                                           {positions, CRUX_READ}, {alpha, CRUX_READ}, {brightness, CRUX_WRITE}),
                             (double)(m * n) * scene->sample_flops / 2});
}
