/* SPDX-License-Identifier: BSD-3-Clause */
/* Counter-based random numbers (Philox4x32-10) on the host. A draw depends on the seed, on a stream that names what is
 * drawn, and on the item's index: never on a rank, a worker or the order of the calls. Codelets draw the same values
 * with <crux/device/philox.h>. */
#ifndef CRUX_RANDOM_H
#define CRUX_RANDOM_H

#include <crux/status.h>
#include <stdint.h>

CRUX_BEGIN_DECLS

/** The stream for a name such as "gp.starts". */
CRUX_API uint64_t crux_random_stream(const char *name);
/** Uniform on the open interval (0, 1). */
CRUX_API double crux_random_uniform(uint64_t seed, uint64_t stream, uint64_t index);
CRUX_API double crux_random_normal(uint64_t seed, uint64_t stream, uint64_t index);

CRUX_END_DECLS
#endif
