/* SPDX-License-Identifier: BSD-3-Clause */
/* A file that the ranks of a group write together. Where all see rank 0's folder, each writes its own bytes in their
 * place. Otherwise, and for standard output or a pipe, the bytes pass through rank 0, a piece at a time. */
#ifndef CRUX_JOINT_H
#define CRUX_JOINT_H

#include <crux/context.h>

CRUX_BEGIN_DECLS

typedef struct crux_joint crux_joint;

/** Collective. Rank 0's `path` counts, and NULL is standard output. The file gets its name only at the commit. */
CRUX_API crux_status crux_joint_create(crux_joint **joint, crux_group *group, const char *path);
/** Collective. Adds each rank's bytes, which may be none, in the order of the ranks. */
CRUX_API crux_status crux_joint_append(crux_joint *joint, const void *bytes, size_t size);
/** Collective. Flushes the file to disk and gives it its name. Destroys `*joint` in every case. */
CRUX_API crux_status crux_joint_commit(crux_joint **joint);
/** Drops a file that was not committed. It sends nothing. */
CRUX_API void crux_joint_destroy(crux_joint **joint);

CRUX_END_DECLS
#endif
