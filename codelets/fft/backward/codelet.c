/* SPDX-License-Identifier: BSD-3-Clause */
/* The values of each column's spectrum. */
#include "codelets/fft/transform.h"

#include <crux/vector.h>

CRUX_CPU_DECLARE(fft_backward_cpu);

static void run_on_device(const crux_task *task) {
    crux_device_fft_backward(task, *(const crux_fft_shape *)task->args, task->operand[1], task->operand[0]);
}

/* Random numbers are no spectrum, and what the transform leaves of one must not be compared. */
static void submit_example(crux_sequence *sequence, crux_example *example, crux_type type) {
    const crux_fft_shape shape = {{24, 10}};
    const crux_tile values = crux_example_tile(example, type, crux_fft_value_rows(shape), 3, 0);
    const crux_tile spectrum = crux_example_tile(example, type, crux_fft_spectrum_rows(shape), 3, 0);
    crux_submit_fft_forward(sequence, shape, values, spectrum);
    crux_submit_fft_backward(sequence, shape, spectrum, values);
    crux_submit_fill(sequence, 0, spectrum);
}

const crux_codelet fft_backward_codelet = {
    .name = "fft_backward",
    .cpu = CRUX_CPU_TABLE(fft_backward_cpu),
    .device = run_on_device,
    .example = submit_example,
};

void crux_submit_fft_backward(crux_sequence *sequence, crux_fft_shape shape, crux_tile spectrum, crux_tile values) {
    if (!fft_require(sequence, &fft_backward_codelet, shape, values, spectrum)) return;
    crux_submit(sequence,
                &(crux_call){&fft_backward_codelet, crux_tile_type(values), CRUX_CALL_ARGS(shape),
                             CRUX_OPERANDS({values, CRUX_WRITE}, {spectrum, CRUX_READ_WRITE}), fft_flops(values)});
}
