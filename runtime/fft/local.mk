# SPDX-License-Identifier: BSD-3-Clause
libcore_la_SOURCES += %D%/fftw.c %D%/lengths.c %D%/library.h %D%/mirror.c %D%/mirror.h %D%/mirror_loop.h \
    %D%/planner.c %D%/planner.h %D%/transform.c
AM_CPPFLAGS += $(FFTW_CFLAGS)
libcore_la_LIBADD += $(FFTW_LIBS)
