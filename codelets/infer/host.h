/* SPDX-License-Identifier: BSD-3-Clause */
/* What the engine's codelets share on the host. They compute in float64, whatever precision an example is asked for. */
#ifndef CRUX_CODELETS_INFER_HOST_H
#define CRUX_CODELETS_INFER_HOST_H

#include "codelets/infer/ascent.h"

#include <crux/codelet.h>
#include <crux/infer_codelets.h>

/* Column j of an operand on a core; NULL if it was left out. */
static inline double *column_of(crux_view view, int64_t j) {
    return view.data ? (double *)view.data + j * view.ld : NULL;
}

static inline bool is_block(crux_tile tile, int64_t rows, int64_t columns) {
    return crux_tile_is(tile, CRUX_FLOAT64, rows, columns);
}

static inline bool is_gaussian(crux_tile tile, int64_t d) { return is_block(tile, d, d + 1); }

/* Whether it has this many columns, and room for slot number `slot` of `height` rows. */
static inline bool has_slot(crux_tile tile, int64_t slot, int64_t height, int64_t columns) {
    return is_block(tile, crux_tile_rows(tile), columns) && slot >= 0 && slot < crux_tile_rows(tile) / height;
}

static inline crux_tile example_block(crux_example *example, int64_t rows, int64_t columns) {
    return crux_example_tile(example, CRUX_FLOAT64, rows, columns, 0);
}

static inline struct ascent ascent_constants(const crux_ascent *ascent, bool nesterov) {
    const double t = (double)ascent->step, now = 1 - pow(MOMENTUM_DECAY, t), next = 1 - pow(MOMENTUM_DECAY, t + 1);
    return (struct ascent){.adam = ascent->rule == CRUX_ADAM,
                           .first = ascent->step == 1,
                           .slot = ascent->slot,
                           .rate = ascent->rate,
                           .carry = nesterov ? MOMENTUM_DECAY / next : 1 / now,
                           .fresh = nesterov ? (1 - MOMENTUM_DECAY) / now : 0,
                           .unbias = 1 / (1 - pow(VARIANCE_DECAY, t))};
}

#endif
