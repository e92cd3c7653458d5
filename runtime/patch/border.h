/* SPDX-License-Identifier: BSD-3-Clause */
/* Where the indices beyond the ends of one dimension lead. */
#ifndef CRUX_RUNTIME_PATCH_BORDER_H
#define CRUX_RUNTIME_PATCH_BORDER_H

#include <crux/patch.h>

/* The indices [from, to), which stand for the real ones source, source + step and so on, or for the constant. */
struct stretch {
    int64_t from, to, source;
    int step; /* 1, -1 or 0. */
    bool is_constant;
};

struct span {
    int64_t from, to;
};

/* The longest one that starts at `from` and ends by `to`. */
struct stretch border_stretch(const crux_traffic *traffic, int dimension, int64_t from, int64_t to);
/* The real indices that [from, to) stand for: none, one span, or two that do not touch. Returns their number. */
int border_sources(const crux_traffic *traffic, int dimension, int64_t from, int64_t to, struct span span[2]);
bool border_is_constant(const crux_traffic *traffic, int dimension);

#endif
