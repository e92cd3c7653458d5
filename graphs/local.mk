# SPDX-License-Identifier: BSD-3-Clause
include graphs/infer/local.mk

libcore_la_SOURCES += graphs/array/copy.c graphs/array/elementwise.c \
    graphs/linalg/cholesky.c graphs/linalg/gemm.c graphs/linalg/inverse.c graphs/linalg/require.c \
    graphs/linalg/require.h graphs/linalg/triangular.c
libcore_la_SOURCES += graphs/linalg/blocks.c graphs/linalg/blocks.h graphs/linalg/cg.c graphs/linalg/cg_iterate.c \
    graphs/linalg/cg_state.h graphs/linalg/woodbury.c
