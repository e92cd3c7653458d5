/* SPDX-License-Identifier: BSD-3-Clause */
/* The factors of the mirror step, and its loop for each precision and width of vector. */
#include "config.h"

#include "runtime/fft/mirror.h"

#include "runtime/start/processor.h"

#include <math.h>
#include <stdlib.h>

#define TARGET
#define VECTOR_BYTES 16
#define real double
#define NAME(name) name##_generic64
#include "runtime/fft/mirror_loop.h"
#define real float
#define NAME(name) name##_generic32
#include "runtime/fft/mirror_loop.h"
#undef TARGET
#undef VECTOR_BYTES

/* The loop waits for the caches, so AVX-512 would add nothing. */
#ifdef CRUX_HAVE_X86
#define TARGET __attribute__((target("avx2,fma")))
#define VECTOR_BYTES 32
#define real double
#define NAME(name) name##_avx2_64
#include "runtime/fft/mirror_loop.h"
#define real float
#define NAME(name) name##_avx2_32
#include "runtime/fft/mirror_loop.h"
#endif

static void set_factor(struct mirror *mirror, crux_type type, int64_t at, long double value) {
    if (type == CRUX_FLOAT64)
        ((double *)mirror->factors)[at] = (double)value;
    else
        ((float *)mirror->factors)[at] = (float)value;
}

bool mirror_create(struct mirror *mirror, const struct fft_problem *problem, int64_t pitch) {
    const int64_t h = problem->shape.n[0] / 2;
    const bool wide = problem->type == CRUX_FLOAT64;
    *mirror = (struct mirror){.half = h,
                              .rows = problem->shape.n[1],
                              .pitch = pitch,
                              .backward = problem->backward,
                              .factors = malloc(4 * h * crux_type_size(problem->type)),
                              .run = wide ? run_generic64 : run_generic32};
    if (!mirror->factors) return false;
#ifdef CRUX_HAVE_X86
    if (simd_widest() >= CRUX_SIMD_AVX2) mirror->run = wide ? run_avx2_64 : run_avx2_32;
#endif
    /* A factor a + ib, with the halving in it, is kept as (a, a) and (-b, b), for (x, y) and (y, x). */
    for (int64_t k = 0; k < h; k++) {
        const long double angle = M_PIl * k / h;
        const long double a = -sinl(angle) / (problem->backward ? 1 : 2);
        const long double b = problem->backward ? cosl(angle) : -cosl(angle) / 2;
        set_factor(mirror, problem->type, 2 * k, a);
        set_factor(mirror, problem->type, 2 * k + 1, a);
        set_factor(mirror, problem->type, 2 * (h + k), -b);
        set_factor(mirror, problem->type, 2 * (h + k) + 1, b);
    }
    return true;
}

void mirror_destroy(struct mirror *mirror) {
    free(mirror->factors);
    mirror->factors = NULL;
}
