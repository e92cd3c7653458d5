# SPDX-License-Identifier: BSD-3-Clause
libcore_la_SOURCES += %D%/state.h %D%/state.c %D%/blocks.c %D%/pivots.c %D%/solve.c %D%/operator.c %D%/predict.c \
    %D%/variance.c %D%/pivot_variance.c %D%/solved_variance.c
libcore_la_SOURCES += %D%/iterative.h
libcore_la_SOURCES += %D%/cloud.h %D%/cloud.c %D%/neighbours.c
