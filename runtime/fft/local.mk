# SPDX-License-Identifier: BSD-3-Clause
libcore_la_SOURCES += %D%/fftw.c %D%/lengths.c %D%/library.h %D%/mirror.c %D%/mirror.h %D%/mirror_loop.h \
    %D%/planner.c %D%/planner.h %D%/transform.c
AM_CPPFLAGS += $(FFTW_CFLAGS) $(VKFFT_CFLAGS)
libcore_la_LIBADD += $(FFTW_LIBS)

if VKFFT
libcore_la_SOURCES += %D%/vkfft.c %D%/vkfft_calls.c %D%/vkfft_calls.h
device_sources += %D%/layout.cl
endif
EXTRA_DIST += %D%/layout.cl

if CUDA
libcore_la_SOURCES += %D%/cufft.c
libcore_la_LIBADD += -lcufft
endif

check-cuda-compiles: check-cufft-compiles
check-cufft-compiles:
	$(AM_V_CC)$(COMPILE) -c -o /dev/null $(srcdir)/runtime/fft/cufft.c
.PHONY: check-cufft-compiles
