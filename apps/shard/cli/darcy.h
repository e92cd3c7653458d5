/* SPDX-License-Identifier: BSD-3-Clause */
/* The data of the demo: steady flow through porous ground of two kinds. */
#ifndef CRUX_SHARD_CLI_DARCY_H
#define CRUX_SHARD_CLI_DARCY_H

#include <crux/status.h>
#include <stdint.h>

/* Fills two arrays of rows x columns with field `number` of that seed: the permeability, and the speed of the flow. */
crux_status job_darcy_flow(uint64_t seed, int64_t number, int64_t rows, int64_t columns, float *permeability,
                           float *speed);

#endif
