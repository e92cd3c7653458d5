/* SPDX-License-Identifier: BSD-3-Clause */
/* What the codelet `cg_diagonal` does with a column d. It computes in double. */
#ifndef CRUX_CODELETS_CG_DIAGONAL_FORMULA_H
#define CRUX_CODELETS_CG_DIAGONAL_FORMULA_H

#include "codelets/wide.h"

#include <crux/device/cg_layout.h>

CRUX_INLINE stored diagonal_power(int64_t power, double d) {
    return (stored)(power == CRUX_POWER_ONE ? d : 1 / (power == CRUX_POWER_MINUS_ONE ? d : crux_sqrt(d)));
}

#endif
