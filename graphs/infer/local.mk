# SPDX-License-Identifier: BSD-3-Clause
libcore_la_SOURCES += %D%/minimize.h %D%/minimize.c %D%/lbfgs.c %D%/adam.c
libcore_la_SOURCES += %D%/diagnostics/diagnose.c %D%/diagnostics/halves.h %D%/diagnostics/halves.c \
    %D%/diagnostics/ranks.h %D%/diagnostics/ranks.c
