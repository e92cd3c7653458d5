# SPDX-License-Identifier: BSD-3-Clause
# What the codelets on grids share. Their own folders are listed in codelets/local.mk.
libcore_la_SOURCES += %D%/args.h %D%/circulant.h %D%/grid.c %D%/keys.h %D%/shape.h %D%/taps.h
