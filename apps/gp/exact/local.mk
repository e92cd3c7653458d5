# SPDX-License-Identifier: BSD-3-Clause
libcore_la_SOURCES += %D%/plan.c %D%/predict.c %D%/sample.c %D%/solve.c %D%/state.c %D%/state.h
