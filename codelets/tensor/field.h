/* SPDX-License-Identifier: BSD-3-Clause */
/* A field as the window kernels see it: always with three spatial axes, of which the first may have one cell. */
#ifndef CRUX_CODELETS_TENSOR_FIELD_H
#define CRUX_CODELETS_TENSOR_FIELD_H

#include <crux/device/dialect.h>

enum { FIELD_AXES = 3 };

struct field_axis {
    int64_t from, length, stride;
};

struct field {
    int64_t offset;
    struct field_axis batch, channel, axis[FIELD_AXES];
};

/* A crux_slide. OpenCL C reserves the word for `taps`. */
struct field_slide {
    int64_t taps, stride, dilation, padding;
};

struct field_cell {
    int64_t batch, channel, at[FIELD_AXES]; /* From the field's corner. */
};

CRUX_INLINE int64_t field_size(CRUX_GLOBAL const struct field *f) {
    return f->batch.length * f->channel.length * f->axis[0].length * f->axis[1].length * f->axis[2].length;
}

/* Cell number e, with the channels last. Here and elsewhere, Oclgrind cannot run a function that returns a struct. */
CRUX_INLINE void field_find(CRUX_GLOBAL const struct field *f, int64_t e, struct field_cell *cell) {
    cell->channel = e % f->channel.length;
    e /= f->channel.length;
    for (int a = FIELD_AXES - 1; a >= 0; a--) {
        cell->at[a] = e % f->axis[a].length;
        e /= f->axis[a].length;
    }
    cell->batch = e;
}

CRUX_INLINE int64_t field_place(CRUX_GLOBAL const struct field *f, struct field_cell cell) {
    return f->offset + cell.batch * f->batch.stride + cell.channel * f->channel.stride +
           cell.at[0] * f->axis[0].stride + cell.at[1] * f->axis[1].stride + cell.at[2] * f->axis[2].stride;
}

/* For b > 0. */
CRUX_INLINE int64_t field_floor(int64_t a, int64_t b) { return (a < 0 ? a - b + 1 : a) / b; }
CRUX_INLINE int64_t field_ceiling(int64_t a, int64_t b) { return field_floor(a + b - 1, b); }

#ifdef CRUX_ON_HOST
#include <crux/tensor_window_codelets.h>

/* The piece's dimensions from `first` on, as the last of three axes. */
static inline void field_axes(const crux_piece *piece, int first, struct field_axis *axis) {
    for (int a = 0, d = piece->extent.dimensions - FIELD_AXES; a < FIELD_AXES; a++, d++)
        axis[a] = d < first ? (struct field_axis){0, 1, 0}
                            : (struct field_axis){piece->extent.from[d], piece->extent.to[d] - piece->extent.from[d],
                                                  piece->stride[d]};
}

static inline struct field field_of(const crux_piece *piece) {
    const int64_t *from = piece->extent.from, *to = piece->extent.to;
    struct field f = {.offset = piece->offset,
                      .batch = {from[0], to[0] - from[0], piece->stride[0]},
                      .channel = {from[1], to[1] - from[1], piece->stride[1]}};
    field_axes(piece, 2, f.axis);
    return f;
}

/* The same, from the first sample of `result` on. */
static inline struct field field_for(const crux_piece *piece, const crux_piece *result) {
    struct field f = field_of(piece);
    f.offset += (result->extent.from[0] - f.batch.from) * f.batch.stride;
    f.batch.from = result->extent.from[0];
    f.batch.length = result->extent.to[0] - result->extent.from[0];
    return f;
}

/* False unless each has a kernel, a stride and a dilation. */
static inline bool field_slides(const crux_slide *given, int dimensions, struct field_slide *slide) {
    for (int a = 0, d = dimensions - 2 - FIELD_AXES; a < FIELD_AXES; a++, d++) {
        slide[a] = d < 0 ? (struct field_slide){1, 1, 1, 0}
                         : (struct field_slide){given[d].kernel, given[d].stride, given[d].dilation, given[d].padding};
        if (slide[a].taps < 1 || slide[a].stride < 1 || slide[a].dilation < 1) return false;
    }
    return true;
}

static inline bool field_is(const crux_piece *piece, crux_type type, int dimensions) {
    return piece->patch && crux_piece_type(piece) == type && piece->extent.dimensions == dimensions && dimensions > 2 &&
           dimensions <= 2 + FIELD_AXES;
}

/* Whether it has the box's samples and, if `cells`, its cells. */
static inline bool field_holds(const crux_piece *piece, const crux_extent *box, bool cells) {
    for (int d = 0; d < (cells ? box->dimensions : 1); d++)
        if (d != 1 && (box->from[d] < piece->extent.from[d] || box->to[d] > piece->extent.to[d])) return false;
    return true;
}

/* Whether it has just the channels of `result`, and side by side. */
static inline bool field_has_channels(const crux_piece *piece, const crux_piece *result) {
    const int64_t from = result->extent.from[1], to = result->extent.to[1];
    return piece->extent.from[1] == from && piece->extent.to[1] == to && (piece->stride[1] == 1 || to - from == 1);
}
#endif

#endif
