# SPDX-License-Identifier: BSD-3-Clause
libcore_la_SOURCES += %D%/iterative.h
libcore_la_SOURCES += %D%/cloud.h %D%/cloud.c %D%/neighbours.c
