/* SPDX-License-Identifier: BSD-3-Clause */
/* VkFFT, which is all in its header, writes the text of a kernel for each plan and has the driver build it. */
#ifndef __clang__
#pragma GCC optimize("O0") /* Optimising that would only make this file many times as slow to compile. */
#endif

#include "runtime/fft/vkfft_calls.h"

#include "base/c_locale.h"

#include <stdio.h>

/* To print numbers into that text it would set the whole process's locale; only this thread's is set instead. And when
 * a build fails, it would print the log and the text. */
#define setlocale(category, name) NULL
#undef printf
#define printf(...) ((void)0)

#define CL_TARGET_OPENCL_VERSION 120
#define VKFFT_BACKEND 3
#include <vkFFT.h>

/* VkFFT keeps pointers to all of these. */
struct vkfft {
    VkFFTApplication application;
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
    cl_mem buffer;
    uint64_t bytes;
    bool backward;
};

static crux_status check(VkFFTResult error, const char *step) {
    if (error == VKFFT_SUCCESS) return CRUX_OK;
    if (error == VKFFT_ERROR_MALLOC_FAILED || error == VKFFT_ERROR_FAILED_TO_ALLOCATE)
        return CRUX_FAIL(CRUX_ERR_MEMORY, "out of memory for a Fourier transform");
    return CRUX_FAIL(CRUX_ERR_DEVICE, "VkFFT could not %s a transform: its error is %d", step, (int)error);
}

crux_status vkfft_create(struct vkfft **created, const struct vkfft_job *job) {
    struct vkfft *vkfft = malloc(sizeof *vkfft);
    if (!vkfft) return CRUX_FAIL(CRUX_ERR_MEMORY, "out of memory");
    *vkfft = (struct vkfft){.device = job->device,
                            .context = job->context,
                            .queue = job->queue,
                            .bytes = job->bytes,
                            .backward = job->backward};
    const VkFFTConfiguration configuration = {.FFTdim = job->rank,
                                              .size = {job->n[0], job->n[1], job->n[2]},
                                              .numberBatches = job->batch,
                                              .doublePrecision = job->wide,
                                              .performR2C = job->real,
                                              .makeForwardPlanOnly = !job->backward,
                                              .makeInversePlanOnly = job->backward,
                                              .useLUT = 1, /* Otherwise it takes the device's rough sine and cosine. */
                                              .device = &vkfft->device,
                                              .context = &vkfft->context,
                                              .bufferSize = &vkfft->bytes};
    const locale_t before = uselocale(crux_c_locale());
    const crux_status status = check(initializeVkFFT(&vkfft->application, configuration), "plan");
    uselocale(before);
    if (status == CRUX_OK)
        *created = vkfft;
    else
        free(vkfft); /* VkFFT has freed its part. */
    return status;
}

void vkfft_destroy(struct vkfft *vkfft) {
    if (vkfft) deleteVkFFT(&vkfft->application);
    free(vkfft);
}

crux_status vkfft_run(struct vkfft *vkfft, void *buffer) {
    vkfft->buffer = buffer;
    VkFFTLaunchParams launch = {.commandQueue = &vkfft->queue, .buffer = &vkfft->buffer};
    return check(VkFFTAppend(&vkfft->application, vkfft->backward ? 1 : -1, &launch), "launch");
}
