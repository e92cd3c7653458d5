/* SPDX-License-Identifier: BSD-3-Clause */
/* The better of two picks, by one work group. */
#include "codelets/gp/farthest/formula.h"

CRUX_KERNEL void farther(int64_t length, CRUX_MATRIX(const real, from), CRUX_MATRIX(real, into)) {
    const int better = gp_is_better_pick(CRUX_AT(from, CRUX_GP_PICK_ROW, 0), CRUX_AT(from, CRUX_GP_PICK_MERIT, 0),
                                         CRUX_AT(into, CRUX_GP_PICK_ROW, 0), CRUX_AT(into, CRUX_GP_PICK_MERIT, 0));
    CRUX_GLOBAL_BARRIER();
    CRUX_LOCAL_FOR (i, length)
        if (better) CRUX_AT(into, i, 0) = CRUX_AT(from, i, 0);
}
