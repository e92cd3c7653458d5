/* SPDX-License-Identifier: BSD-3-Clause */
/* What reading and writing a safetensors file on a mesh share. */
#ifndef CRUX_APPS_SHARD_MODEL_FILE_H
#define CRUX_APPS_SHARD_MODEL_FILE_H

#include "apps/shard/model/net.h"
#include "formats/safetensors_parts.h"

#define SHARD_FILE_FORMAT 1

struct crux_shard_file {
    crux_mesh *mesh;
    crux_safetensors *stored;
    char path[];
};

/* `count` elements that start at `first` in the whole tensor, in C order, and at `done` in the box. */
typedef crux_status shard_run_visitor(void *data, int64_t first, int64_t done, int64_t count);
/* Visits the box in as few runs as it can. */
crux_status shard_visit_runs(const int64_t *shape, const crux_extent *box, shard_run_visitor *visit, void *data);
/* Collective. The CRC of which each rank has a term. */
uint32_t shard_join_terms(crux_group *group, uint32_t term);

#endif
