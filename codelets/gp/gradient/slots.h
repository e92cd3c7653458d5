/* SPDX-License-Identifier: BSD-3-Clause */
/* How many of the gradient's slots a work item sums at a time. */
#ifndef CRUX_CODELETS_GP_GRADIENT_SLOTS_H
#define CRUX_CODELETS_GP_GRADIENT_SLOTS_H

enum { GRADIENT_SLOTS_A_PASS = 32 };

#endif
