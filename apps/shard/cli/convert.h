/* SPDX-License-Identifier: BSD-3-Clause */
/* A tensor's values in the dtype that a job asks for. */
#ifndef CRUX_SHARD_CLI_CONVERT_H
#define CRUX_SHARD_CLI_CONVERT_H

#include "formats/dtype.h"

/* Rounds to the nearest value that the dtype has, ties to even. In an integer NaN becomes 0. */
void job_convert(crux_dtype dtype, void *stored, crux_type type, const void *values, int64_t count);

#endif
