/* SPDX-License-Identifier: BSD-3-Clause */
/* The better of two picks. */
#include "codelets/gp/farthest/formula.h"

#include <crux/codelet.h>
#include <string.h>

CRUX_CPU_FUNCTION(gp_farther_cpu) {
    const real *from = task->operand[0].data;
    real *into = task->operand[1].data;
    if (gp_is_better_pick(from[CRUX_GP_PICK_ROW], from[CRUX_GP_PICK_MERIT], into[CRUX_GP_PICK_ROW],
                          into[CRUX_GP_PICK_MERIT]))
        memcpy(into, from, (size_t)task->operand[0].rows * sizeof *into);
}
