/* SPDX-License-Identifier: BSD-3-Clause */
/* The backward transform by FFTW. */
#include <crux/fft.h>

CRUX_CPU_FUNCTION(fft_backward_cpu) {
    crux_cpu_fft_backward(task, *(const crux_fft_shape *)task->args, task->operand[1], task->operand[0]);
}
