/* SPDX-License-Identifier: BSD-3-Clause */
/* A table of priors for the codelets' examples. */
#ifndef CRUX_CODELETS_INFER_PRIOR_EXAMPLE_H
#define CRUX_CODELETS_INFER_PRIOR_EXAMPLE_H

#include "codelets/infer/host.h"
#include "codelets/infer/prior.h"

/* Random means and widths, with and without logs and bounds. The support of each holds (0, 1). */
static inline crux_tile example_priors(crux_example *example, int64_t d) {
    const crux_tile table = example_block(example, PRIOR_FIELDS, d);
    crux_view view;
    if (crux_tile_acquire(table, CRUX_READ_WRITE, &view) != CRUX_OK) return crux_no_tile;
    for (int64_t i = 0; i < d; i++) {
        double *p = column_of(view, i);
        p[PRIOR_LOGARITHMIC] = i % 2 == 1;
        p[PRIOR_BOUNDED] = i % 3 == 1;
        p[PRIOR_Y_LO] = p[PRIOR_X_LO] = -2;
        p[PRIOR_Y_HI] = 2;
        p[PRIOR_X_HI] = 8;
    }
    crux_tile_release(table);
    return table;
}

#endif
