/* SPDX-License-Identifier: BSD-3-Clause */
/* Distances and picks. */
#ifndef CRUX_CODELETS_GP_FARTHEST_FORMULA_H
#define CRUX_CODELETS_GP_FARTHEST_FORMULA_H

#include <crux/device/dialect.h>
#include <crux/device/gp_pick.h>

CRUX_INLINE real gp_distance_term(real x, real from, real scale) {
    const real difference = (x - from) * scale;
    return difference * difference;
}

/* Rounds to 33 bits by Veltkamp's splitting, so that the ties of a lattice are ties in any units. */
CRUX_INLINE real gp_round_distance(real squared) {
    const real split = squared * CRUX_R(1048577.0);
    return split - (split - squared);
}

/* Rows count from 1, and 0 is none. */
CRUX_INLINE int gp_is_better_pick(real row, real merit, real other_row, real other_merit) {
    return row > 0 && (other_row == 0 || merit > other_merit || (merit == other_merit && row < other_row));
}

#endif
