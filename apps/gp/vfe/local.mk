# SPDX-License-Identifier: BSD-3-Clause
libcore_la_SOURCES += %D%/bound.c %D%/choose.c %D%/gradient.c %D%/predict.c %D%/state.c %D%/state.h
