/* SPDX-License-Identifier: BSD-3-Clause */
/* The forward transform by FFTW. */
#include <crux/fft.h>

CRUX_CPU_FUNCTION(fft_forward_cpu) {
    crux_cpu_fft_forward(task, *(const crux_fft_shape *)task->args, task->operand[0], task->operand[1]);
}
