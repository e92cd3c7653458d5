/* SPDX-License-Identifier: BSD-3-Clause */
/* A codelet that is not Crux's. */
#ifndef SOFTPLUS_H
#define SOFTPLUS_H

#include <crux/codelet.h>

extern const crux_codelet softplus_codelet;

/* y = log(1 + exp(beta x)) / beta, element by element. */
void submit_softplus(crux_sequence *sequence, double beta, crux_tile x, crux_tile y);

#endif
