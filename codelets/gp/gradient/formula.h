/* SPDX-License-Identifier: BSD-3-Clause */
/* The weight of an element of dA in the gradient of the log-likelihood (Rasmussen and Williams 2006, equation 5.9). */
#ifndef CRUX_CODELETS_GP_GRADIENT_FORMULA_H
#define CRUX_CODELETS_GP_GRADIENT_FORMULA_H

#include "codelets/gp/formula.h"

/* Off the diagonal an element stands for its mirror image too; on it, the caller halves this. */
CRUX_INLINE real gp_weight(real alpha_i, real alpha_j, real inverse) { return alpha_i * alpha_j - inverse; }

#endif
