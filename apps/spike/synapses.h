/* SPDX-License-Identifier: BSD-3-Clause */
/* The synapses onto a tile, as the host sees them. */
#ifndef CRUX_APPS_SPIKE_SYNAPSES_H
#define CRUX_APPS_SPIKE_SYNAPSES_H

#include "apps/spike/placement.h"

#include <crux/spike_codelets.h>

struct spike_synapses;

/* One tile's part in a construction. */
struct spike_site {
    const struct spike_share *share;
    crux_device device; /* The worker that builds it, as for crux_sequence_pin(). */
    int worker;
    struct spike_synapses *synapses; /* The result, which is to be destroyed whatever the status. */
};

/* Builds a rank's tiles side by side, and waits. The sequence is on that rank alone, so nothing is sent. The model and
 * the shares outlive the results. At the levels 0 and 1 a device is left without the index. */
crux_status spike_synapses_build(crux_sequence *sequence, const crux_spike_model *model, uint64_t seed, int level,
                                 int tiles, struct spike_site *site);
void spike_synapses_destroy(struct spike_synapses **synapses);
crux_spike_synapses spike_synapses_operands(const struct spike_synapses *synapses);

int64_t spike_synapses_count(const struct spike_synapses *synapses);
int64_t spike_synapses_bytes(const struct spike_synapses *synapses);
/* The distinct neurons of other ranks that have a row on one of the rank's tiles. */
crux_status spike_synapses_images(const struct spike_placement *placement, int rank, int tiles,
                                  const struct spike_site *site, int64_t *images);

/* Each adds to the plan what those will say at each level: of a share's synapses and bytes, and of a rank's images. */
crux_status spike_synapses_estimate(const crux_spike_model *model, const struct spike_share *share,
                                    crux_spike_plan *plan);
crux_status spike_images_estimate(const crux_spike_model *model, const struct spike_placement *placement, int rank,
                                  crux_spike_plan *plan);

/* Collective: crux_spike_write_synapses(). */
crux_status spike_synapses_write(crux_group *group, const crux_spike_model *model, int tiles,
                                 const struct spike_site *site, const char *path);

#endif
