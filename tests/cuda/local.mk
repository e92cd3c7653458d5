# SPDX-License-Identifier: BSD-3-Clause
# The stand-in has the driver's name, so that Crux's dlopen() finds it once it is preloaded.
if CUDA
if OPENCL
check_LTLIBRARIES += %D%/libcuda.la
%C%_libcuda_la_SOURCES = %D%/stand_in.h %D%/devices.c %D%/memory.c %D%/kernels.c %D%/dense.c %D%/fft.c
%C%_libcuda_la_LDFLAGS = -rpath /nowhere -version-info 1:0:0
%C%_libcuda_la_LIBADD = $(OPENCL_LIBS) $(BLAS_LIBS) $(FFTW_LIBS)
endif
TESTS += %D%/test_images.py %D%/test_stand_in.py
endif
EXTRA_DIST += %D%/test_images.py %D%/test_stand_in.py
