/* SPDX-License-Identifier: BSD-3-Clause */
/* What FFTW, cuFFT and VkFFT each provide under <crux/fft.h>. Every call runs on the worker's own thread, and sets the
 * thread's message when it fails. */
#ifndef CRUX_RUNTIME_FFT_LIBRARY_H
#define CRUX_RUNTIME_FFT_LIBRARY_H

#include <crux/fft.h>

struct worker;

/* What a plan is for. */
struct fft_problem {
    crux_fft_shape shape; /* Each length is at least 1, and only the first may be 1 before one that is not. */
    crux_type type;
    bool backward;
    int64_t batch; /* 1 for a library that takes a column at a time. */
};

struct fft_library {
    bool batched;
    crux_status (*create)(const struct fft_problem *problem, void **plan);
    void (*destroy)(void *plan);
    /* The views have been checked, and may have any offset and ld. */
    crux_status (*run)(const crux_task *task, void *plan, crux_view from, crux_view to);
};

extern const struct fft_library fftw_library, cufft_library, vkfft_library;

static inline int fft_rank(crux_fft_shape shape) { return shape.n[2] > 1 ? 3 : shape.n[1] > 1 ? 2 : 1; }

static inline bool fft_is_packed(crux_view view) { return view.ld == view.rows || view.columns == 1; }

static inline crux_view fft_packed_like(crux_view view, void *data) {
    return (crux_view){data, 0, view.rows, view.columns, view.rows, view.type};
}

bool fft_same_problem(const struct fft_problem *a, const struct fft_problem *b);

/* The worker's space for transforms, which only grows: a pointer, or a cl_mem. It holds nothing between two runs. */
crux_status fft_work_space(const crux_task *task, size_t bytes, void **space);

/* Frees the worker's plans and space, while its device is still open. */
void fft_release(struct worker *worker);

#endif
