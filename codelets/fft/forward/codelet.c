/* SPDX-License-Identifier: BSD-3-Clause */
/* The spectrum of each column. */
#include "codelets/fft/transform.h"

CRUX_CPU_DECLARE(fft_forward_cpu);

static void run_on_device(const crux_task *task) {
    crux_device_fft_forward(task, *(const crux_fft_shape *)task->args, task->operand[0], task->operand[1]);
}

static void submit_example(crux_sequence *sequence, crux_example *example, crux_type type) {
    const crux_fft_shape shape = {{24, 10}};
    const crux_tile values = crux_example_tile(example, type, crux_fft_value_rows(shape), 3, 0);
    crux_submit_fft_forward(sequence, shape, values,
                            crux_example_tile(example, type, crux_fft_spectrum_rows(shape), 3, 0));
}

const crux_codelet fft_forward_codelet = {
    .name = "fft_forward",
    .cpu = CRUX_CPU_TABLE(fft_forward_cpu),
    .device = run_on_device,
    .example = submit_example,
};

void crux_submit_fft_forward(crux_sequence *sequence, crux_fft_shape shape, crux_tile values, crux_tile spectrum) {
    if (!fft_require(sequence, &fft_forward_codelet, shape, values, spectrum)) return;
    crux_submit(sequence, &(crux_call){&fft_forward_codelet, crux_tile_type(values), CRUX_CALL_ARGS(shape),
                                       CRUX_OPERANDS({values, CRUX_READ}, {spectrum, CRUX_WRITE}), fft_flops(values)});
}
