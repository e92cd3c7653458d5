/* SPDX-License-Identifier: BSD-3-Clause */
/* The operands of the codelet `gp_trace`. In its arguments, `lower` is for rows with themselves, and `white` for D. */
#ifndef CRUX_CODELETS_GP_TRACE_OPERANDS_H
#define CRUX_CODELETS_GP_TRACE_OPERANDS_H

enum { A_FEATURES, A_U, A_V, B_FEATURES, B_U, B_V, SUMS };

#endif
