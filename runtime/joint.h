/* SPDX-License-Identifier: BSD-3-Clause */
/* Appending to a joint file with sizes that every rank can work out. */
#ifndef CRUX_RUNTIME_JOINT_H
#define CRUX_RUNTIME_JOINT_H

#include <crux/joint.h>

/* Collective. The lower ranks add `before` bytes, and all ranks `total`. A failure is left to the commit. */
void joint_put(crux_joint *joint, const void *bytes, int64_t size, int64_t before, int64_t total);

#endif
