/* SPDX-License-Identifier: BSD-3-Clause */
/* The little of VkFFT that Crux calls, apart from its header, which is long to compile. */
#ifndef CRUX_RUNTIME_FFT_VKFFT_CALLS_H
#define CRUX_RUNTIME_FFT_VKFFT_CALLS_H

#include <crux/status.h>
#include <stdbool.h>
#include <stdint.h>

/* A batch of transforms in place, of complex numbers or of rows of reals that are padded to the spectrum's length. */
struct vkfft_job {
    int rank;
    int64_t n[3], batch, bytes;
    bool wide, real, backward;
    void *device, *context, *queue; /* OpenCL's. */
};

struct vkfft;

crux_status vkfft_create(struct vkfft **created, const struct vkfft_job *job);
void vkfft_destroy(struct vkfft *vkfft);
/* Enqueues the transforms of a cl_mem, from its start. */
crux_status vkfft_run(struct vkfft *vkfft, void *buffer);

#endif
