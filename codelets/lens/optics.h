/* SPDX-License-Identifier: BSD-3-Clause */
/* A core's convolution and binning, from a cover's samples to an image, and its adjoint. A large PSF goes through
 * spectral.h. For a small one, both put their input in planes with a margin of zeros, which is written once a task. */
#ifndef CRUX_CODELETS_LENS_OPTICS_H
#define CRUX_CODELETS_LENS_OPTICS_H

#include "codelets/lens/correlate.h"
#include "codelets/lens/spectral.h"

#include <string.h>

struct optics {
    const struct lens_plan *plan;
    const struct lens_span *span;
    int64_t pixels;
    const real *reals;
    int64_t pitch, corner; /* Of a padded plane, and the place of pixel (0, 0) in it. */
    crux_view padded;      /* A column for each plane, and one for the adjoint's image. */
    crux_view result, flipped;
    struct spectral spectral;
};

CRUX_INLINE real *column_of(crux_view view, int64_t j) { return (real *)view.data + view.offset + j * view.ld; }

/* An image that optics_forward() writes has whole blocks of rows. */
CRUX_INLINE int64_t optics_image_size(const struct lens_plan *plan) {
    return plan->pitch * lens_round_up(plan->ny, BLOCK_ROWS);
}

/* Room for samples, with the margins that spectral.h asks for. */
static crux_view optics_take_samples(struct arena *arena, int64_t count) {
    return crux_view_block(arena_take(arena, count + 2L * LENS_PADDING, 1), LENS_PADDING, 0, count, 1);
}

static struct optics optics_take(const crux_task *task, struct lens_cover cover, struct arena *arena) {
    const struct lens_plan *plan = task->operand[LENS_INTEGERS].data;
    struct optics o = {.plan = plan,
                       .span = lens_spans(plan, cover.spans),
                       .pixels = cover.pixels,
                       .reals = task->operand[LENS_REALS].data};
    if (plan->fft_on_cores) {
        o.spectral = spectral_take(task, cover, arena);
    } else {
        o.pitch = plan->pitch + lens_round_up(2 * (int64_t)plan->reach_x, LENS_PADDING);
        o.corner = plan->reach_y * o.pitch + plan->reach_x;
        o.padded = arena_take(arena, o.pitch * (lens_round_up(plan->ny, BLOCK_ROWS) + 2 * (int64_t)plan->reach_y),
                              plan->planes + 1);
        o.result = arena_take(arena, optics_image_size(plan), 1);
        o.flipped = arena_take(arena, lens_taps(plan), plan->planes);
    }
    return o;
}

static void optics_start(const struct optics *o) {
    if (o->plan->fft_on_cores) {
        spectral_start(&o->spectral);
        return;
    }
    const int64_t taps = lens_taps(o->plan);
    memset(column_of(o->padded, 0), 0, o->padded.ld * o->padded.columns * sizeof(real));
    for (int64_t p = 0; p < o->flipped.columns; p++)
        for (int64_t k = 0; k < taps; k++)
            column_of(o->flipped, p)[k] = o->reals[o->plan->taps + (p + 1) * taps - 1 - k];
}

/* With one plane, every place of a pixel belongs to it. */
CRUX_INLINE int64_t places_of_plane(const struct lens_plan *plan) { return lens_places(plan) / plan->planes; }

CRUX_INLINE void spread_plane(const struct optics *o, int64_t p, const real *restrict samples) {
    const int64_t places = places_of_plane(o->plan);
    for (int64_t j = 0; j < o->plan->ny; j++) {
        const struct lens_span span = o->span[j];
        real *restrict to = column_of(o->padded, p) + o->corner + j * o->pitch + span.first;
        const real *from = samples + p * o->pixels + span.start;
        memcpy(to, from, span.count * sizeof(real));
        for (int64_t place = 1; place < places; place++)
            for (int i = 0; i < span.count; i++) to[i] += from[place * o->pixels + i];
    }
}

CRUX_INLINE void gather_plane(const struct optics *o, int64_t p, real *restrict samples) {
    real *plane = samples + p * o->pixels;
    for (int64_t j = 0; j < o->plan->ny; j++)
        memcpy(plane + o->span[j].start, column_of(o->result, 0) + j * o->plan->pitch + o->span[j].first,
               o->span[j].count * sizeof(real));
    for (int64_t place = 1; place < places_of_plane(o->plan); place++)
        memcpy(plane + place * o->pixels, plane, o->pixels * sizeof(real));
}

/* Over the cover, and a little more. */
CRUX_INLINE void correlate(const struct optics *o, const real *taps, int64_t first_plane, int64_t planes, real *out) {
    const struct lens_plan *plan = o->plan;
    const struct correlation c = {taps,
                                  column_of(o->padded, first_plane),
                                  out,
                                  planes,
                                  2 * plan->reach_x + 1,
                                  2 * plan->reach_y + 1,
                                  o->padded.ld,
                                  o->pitch,
                                  plan->pitch};
    for (int j = 0; j < plan->ny; j += BLOCK_ROWS) {
        int first = plan->nx, end = 0;
        for (const struct lens_span *span = o->span + j; span < o->span + j + BLOCK_ROWS && span < o->span + plan->ny;
             span++) {
            if (span->count > 0 && span->first < first) first = span->first;
            if (span->first + span->count > end) end = span->first + span->count;
        }
        if (first < end) correlate_rows(&c, j, first, end);
    }
}

/* Pixels off the cover may keep what they held. */
static void optics_forward(const struct optics *o, const real *samples, real *image) {
    const struct lens_plan *plan = o->plan;
    if (plan->fft_on_cores) {
        spectral_forward(&o->spectral, samples, image);
        return;
    }
    for (int p = 0; p < plan->planes; p++) spread_plane(o, p, samples);
    correlate(o, o->reals + plan->taps, 0, plan->planes, image);
}

static __attribute__((unused)) void optics_adjoint(const struct optics *o, const real *image, real *samples) {
    const struct lens_plan *plan = o->plan;
    if (plan->fft_on_cores) {
        spectral_adjoint(&o->spectral, image, samples);
        return;
    }
    for (int64_t j = 0; j < plan->ny; j++)
        memcpy(column_of(o->padded, plan->planes) + o->corner + j * o->pitch, image + j * plan->pitch,
               plan->nx * sizeof(real));
    for (int p = 0; p < plan->planes; p++) {
        correlate(o, column_of(o->flipped, p), plan->planes, 1, column_of(o->result, 0));
        gather_plane(o, p, samples);
    }
}

#endif
