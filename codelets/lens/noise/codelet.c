/* SPDX-License-Identifier: BSD-3-Clause */
/* Adds Gaussian noise to simulated images. */
#include "codelets/lens/noise/args.h"

#include <crux/launch.h>
#include <crux/lens_codelets.h>
#include <crux/vector.h>

CRUX_CPU_DECLARE(lens_noise_cpu);

static void run_on_device(const crux_task *task) {
    const struct noise_args *p = task->args;
    const crux_view images = task->operand[1];
    crux_launch(task, "add_noise", crux_groups(images.rows * images.columns), 1,
                CRUX_ARGS(CRUX_INT(images.rows), CRUX_INT(images.columns), CRUX_INT((int64_t)p->seed),
                          CRUX_INT((int64_t)p->stream), CRUX_INT(p->first), CRUX_VIEW(task->operand[0]),
                          CRUX_VIEW(images)));
}

static void submit_example(crux_sequence *sequence, crux_example *example, crux_type type) {
    (void)type;
    const crux_tile noise = crux_example_tile(example, CRUX_FLOAT64, 700, 2, 0);
    crux_submit_random(sequence, CRUX_UNIFORM, 1, 2, noise);
    crux_submit_lens_noise(sequence, 3, 4, 5, noise, crux_example_tile(example, CRUX_FLOAT64, 700, 6, 0));
}

const crux_codelet lens_noise_codelet = {
    .name = "lens_noise",
    .cpu = CRUX_CPU_TABLE(lens_noise_cpu),
    .device = run_on_device,
    .kernels = &CRUX_KERNELS,
    .needs_float64 = true,
    .example = submit_example,
};

void crux_submit_lens_noise(crux_sequence *sequence, uint64_t seed, uint64_t stream, int64_t first, crux_tile noise,
                            crux_tile image) {
    const int64_t pixels = crux_tile_rows(image), count = crux_tile_columns(image);
    if (!crux_require(sequence, &lens_noise_codelet,
                      crux_tile_is(image, CRUX_FLOAT64, pixels, count) && crux_tile_is(noise, CRUX_FLOAT64, pixels, 2),
                      "both tiles must be float64, with a row for each pixel, and the noise must have two columns"))
        return;
    const struct noise_args args = {seed, stream, first};
    crux_submit(sequence, &(crux_call){&lens_noise_codelet, CRUX_FLOAT64, CRUX_CALL_ARGS(args),
                                       CRUX_OPERANDS({noise, CRUX_READ}, {image, CRUX_READ_WRITE}),
                                       160 * (double)(pixels * count)});
}
