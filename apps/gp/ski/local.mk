# SPDX-License-Identifier: BSD-3-Clause
libcore_la_SOURCES += %D%/choice.c %D%/choice.h %D%/error.c %D%/gradient.c %D%/kernel.c %D%/lattice.c %D%/operator.c \
    %D%/place.c %D%/predict.c %D%/ski.h
