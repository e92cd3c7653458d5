/* SPDX-License-Identifier: BSD-3-Clause */
/* The arguments of the codelet `copy`: the box in which two tiles overlap. */
#ifndef CRUX_CODELETS_VECTOR_COPY_ARGS_H
#define CRUX_CODELETS_VECTOR_COPY_ARGS_H

#include "codelets/vector/strides.h"

#include <crux/vector.h>

struct copy_args {
    int64_t rows, columns;
    int64_t from_row, from_column, to_row, to_column; /* Its corner in each tile. */
    int64_t dimensions, table[STRIDES_FIELDS * CRUX_MAX_DIMENSIONS];
};

#endif
