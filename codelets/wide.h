/* SPDX-License-Identifier: BSD-3-Clause */
/* For a text that computes in double whatever its tiles hold. Included first, it makes `real` a double, and `stored`
 * what `real` would have been. */
#ifndef CRUX_CODELETS_WIDE_H
#define CRUX_CODELETS_WIDE_H

#if CRUX_REAL_BITS == 64
#define STORED_BITS 64
#define stored double
#else
#define STORED_BITS 32
#define stored float
#undef CRUX_REAL_BITS
#define CRUX_REAL_BITS 64
#endif

#include <crux/device/maths.h>

#endif
