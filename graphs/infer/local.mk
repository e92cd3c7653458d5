# SPDX-License-Identifier: BSD-3-Clause
libcore_la_SOURCES += %D%/minimize.h %D%/minimize.c %D%/lbfgs.c %D%/adam.c
