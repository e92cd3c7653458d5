/* SPDX-License-Identifier: BSD-3-Clause */
/* When a rank has no memory left even for its books. */
#ifndef CRUX_RUNTIME_LOST_H
#define CRUX_RUNTIME_LOST_H

#include <crux/sequence.h>

/* Such a rank can no longer pair its messages, so it cannot tell the others either, and they would wait for ever. With
 * other ranks, these end the job through MPI. Alone, they return, and the second has recorded the failure. */
void context_lost_memory(crux_context *context);
void sequence_lost_memory(crux_sequence *sequence);

#endif
