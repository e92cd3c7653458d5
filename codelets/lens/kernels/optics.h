/* SPDX-License-Identifier: BSD-3-Clause */
/* Convolution and binning on a device, directly or round a library's transforms. Forward, the planes of a cover's
 * samples go in and an image comes out; the adjoint takes an image to the planes, with the taps reversed. */
#ifndef CRUX_CODELETS_LENS_KERNELS_OPTICS_H
#define CRUX_CODELETS_LENS_KERNELS_OPTICS_H

#include "codelets/lens/kernels/patch.h"
#include "codelets/lens/plan.h"

#define OPTICS_PARAMETERS LENS_TABLES, int64_t pixels, int64_t spans, int64_t adjoint, int64_t images

struct optics {
    CRUX_GLOBAL const struct lens_plan *plan;
    CRUX_GLOBAL const struct lens_span *span;
    int pixels, adjoint, places, ins, outs; /* Places of a pixel in each plane; planes that go in and come out. */
};

CRUX_INLINE struct optics optics_of(CRUX_GLOBAL const struct lens_plan *plan, int64_t pixels, int64_t spans,
                                    int64_t adjoint) {
    const struct optics o = {plan,
                             lens_spans(plan, (int32_t)spans),
                             (int)pixels,
                             (int)adjoint,
                             plan->supersample * plan->supersample / plan->planes,
                             adjoint ? 1 : plan->planes,
                             adjoint ? plan->planes : 1};
    return o;
}

/* The place of a pixel of the frame in a plane, or -1 off the cover. */
CRUX_INLINE int optics_sample(struct optics o, int i, int j) {
    const int along = i - o.span[j].first;
    return along >= 0 && along < o.span[j].count ? o.span[j].start + along : -1;
}

CRUX_INLINE real optics_read(struct optics o, CRUX_GLOBAL const real *from, int plane, int i, int j) {
    if (i < 0 || j < 0 || i >= o.plan->nx || j >= o.plan->ny) return 0;
    if (o.adjoint) return from[j * o.plan->pitch + i];
    const int sample = optics_sample(o, i, j);
    real sum = 0;
    for (int place = 0; sample >= 0 && place < o.places; place++) sum += from[(plane + place) * o.pixels + sample];
    return sum;
}

CRUX_INLINE void optics_write(struct optics o, CRUX_GLOBAL real *to, int plane, int i, int j, real value) {
    if (i >= o.plan->nx || j >= o.plan->ny) return;
    if (!o.adjoint) to[j * o.plan->pitch + i] = value;
    const int sample = o.adjoint ? optics_sample(o, i, j) : -1;
    for (int place = 0; sample >= 0 && place < o.places; place++) to[(plane + place) * o.pixels + sample] = value;
}

/* A work item has four pixels, one above another, so each number that it reads from the window serves four times. */
CRUX_INLINE void add_window(CRUX_LOCAL const real *window, CRUX_GLOBAL const real *taps, int stride, int width,
                            int across, int down, real *sum) {
    for (int a = 0; a < across; a++) {
        CRUX_LOCAL const real *column = window + CRUX_ITEM / PATCH * 4 * PATCH_WINDOW + CRUX_ITEM % PATCH + a;
        real first = column[0], second = column[PATCH_WINDOW], third = column[2 * PATCH_WINDOW];
        for (int b = 0; b < down; b++) {
            const real fourth = column[(b + 3) * PATCH_WINDOW], tap = taps[stride * (b * width + a)];
            sum[0] += tap * first, sum[1] += tap * second, sum[2] += tap * third, sum[3] += tap * fourth;
            first = second, second = third, third = fourth;
        }
    }
}

CRUX_KERNEL void optics_direct(OPTICS_PARAMETERS, CRUX_MATRIX(const real, from), CRUX_MATRIX(real, to)) {
    CRUX_SHARED real window[PATCH_WINDOW * PATCH_WINDOW];
    const struct optics o = optics_of(LENS_PLAN, pixels, spans, adjoint);
    const int width = 2 * o.plan->reach_x + 1, height = 2 * o.plan->reach_y + 1, stride = o.adjoint ? -1 : 1;
    const int squares_x = (width + PATCH_TAPS - 1) / PATCH_TAPS,
              squares = squares_x * ((height + PATCH_TAPS - 1) / PATCH_TAPS);
    const int patches_x = patches_along(o.plan->nx), patches = patches_x * patches_along(o.plan->ny);
    CRUX_GROUP_FOR (job, images * o.outs * patches) {
        const int patch = (int)(job % patches), out = (int)(job / patches % o.outs);
        const int i = patch % patches_x * PATCH, j = patch / patches_x * PATCH;
        const int64_t image = job / patches / o.outs;
        real sum[4] = {0, 0, 0, 0};
        for (int pass = 0; pass < o.ins * squares; pass++) {
            const int in = pass / squares, a = pass % squares % squares_x * PATCH_TAPS,
                      b = pass % squares / squares_x * PATCH_TAPS;
            const int across = min(width - a, (int)PATCH_TAPS), down = min(height - b, (int)PATCH_TAPS);
            CRUX_BARRIER();
            for (int k = CRUX_ITEM; k < PATCH_WINDOW * (PATCH + down - 1); k += CRUX_GROUP_SIZE)
                window[k] = optics_read(o, &CRUX_AT(from, 0, image), in, i + a - o.plan->reach_x + k % PATCH_WINDOW,
                                        j + b - o.plan->reach_y + k / PATCH_WINDOW);
            CRUX_BARRIER();
            const int start = o.adjoint ? (out + 1) * width * height - 1 : in * width * height;
            add_window(window, &CRUX_AT(reals, o.plan->taps + start + stride * (b * width + a), 0), stride, width,
                       across, down, sum);
        }
        for (int k = 0; k < 4; k++)
            optics_write(o, &CRUX_AT(to, 0, image), out, i + CRUX_ITEM % PATCH, j + CRUX_ITEM / PATCH * 4 + k, sum[k]);
    }
}

CRUX_KERNEL void optics_pad(OPTICS_PARAMETERS, CRUX_MATRIX(const real, from), CRUX_MATRIX(real, values)) {
    const struct optics o = optics_of(LENS_PLAN, pixels, spans, adjoint);
    const int nx = o.plan->fft_nx, size = nx * o.plan->fft_ny;
    CRUX_GRID_FOR (e, images * o.ins * size) {
        const int k = (int)(e % size), column = (int)(e / size);
        CRUX_AT(values, k, column) = optics_read(o, &CRUX_AT(from, 0, column / o.ins), column % o.ins, k % nx, k / nx);
    }
}

/* The spectra of the taps are padded as those of `in` are. */
CRUX_KERNEL void optics_filter(LENS_TABLES, int64_t adjoint, int64_t images, CRUX_MATRIX(const real, in),
                               CRUX_MATRIX(real, out)) {
    CRUX_GLOBAL const struct lens_plan *plan = LENS_PLAN;
    const int size = (plan->fft_nx / 2 + 1) * plan->fft_ny;
    CRUX_GRID_FOR (e, images * size) {
        const int64_t k = 2 * (e % size), image = e / size;
        real x = 0, y = 0;
        for (int p = 0; p < plan->planes; p++) {
            const int64_t plane = image * plan->planes + p, from = adjoint ? image : plane;
            CRUX_GLOBAL const real *by = &CRUX_AT(reals, plan->spectra + p * in_ld + k, 0);
            const real re = by[0], im = adjoint ? -by[1] : by[1];
            x += re * CRUX_AT(in, k, from) - im * CRUX_AT(in, k + 1, from);
            y += re * CRUX_AT(in, k + 1, from) + im * CRUX_AT(in, k, from);
            if (!adjoint && p < plan->planes - 1) continue;
            CRUX_AT(out, k, adjoint ? plane : image) = x;
            CRUX_AT(out, k + 1, adjoint ? plane : image) = y;
            x = y = 0;
        }
    }
}

CRUX_KERNEL void optics_crop(OPTICS_PARAMETERS, CRUX_MATRIX(const real, values), CRUX_MATRIX(real, to)) {
    const struct optics o = optics_of(LENS_PLAN, pixels, spans, adjoint);
    const int nx = o.plan->nx, size = o.plan->all.pixels;
    CRUX_GRID_FOR (e, images * o.outs * size) {
        const int k = (int)(e % size), column = (int)(e / size), i = k % nx, j = k / nx;
        optics_write(o, &CRUX_AT(to, 0, column / o.outs), column % o.outs, i, j,
                     CRUX_AT(values, j * o.plan->fft_nx + i, column));
    }
}

#endif
