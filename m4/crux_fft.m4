# SPDX-License-Identifier: BSD-3-Clause
# CRUX_FFT: FFTW in both precisions, and for OpenCL VkFFT if it is there. cuFFT comes with CUDA.
AC_DEFUN([CRUX_FFT], [
  PKG_CHECK_MODULES([FFTW], [fftw3 >= 3.3.4 fftw3f >= 3.3.4], [],
    [AC_MSG_ERROR([FFTW 3, in single and double precision, is missing: install libfftw3-dev])])

  AC_ARG_WITH([vkfft], [AS_HELP_STRING([--with-vkfft=DIR], [where vkFFT.h is, for Fourier transforms on OpenCL])])
  AS_CASE([$with_vkfft], [""|yes|no], [], [VKFFT_CFLAGS="-isystem $with_vkfft"])
  AS_IF([test "x$with_vkfft" = xno], [crux_vkfft="no (--without-vkfft)"],
    [test "x$crux_opencl" != xyes], [crux_vkfft="no (it is for OpenCL)"], [
    AC_MSG_CHECKING([for vkFFT.h])
    crux_saved_cppflags=$CPPFLAGS
    CPPFLAGS="$CPPFLAGS $OPENCL_CFLAGS $VKFFT_CFLAGS -DVKFFT_BACKEND=3 -DCL_TARGET_OPENCL_VERSION=120"
    AC_PREPROC_IFELSE([AC_LANG_SOURCE([[#include <vkFFT.h>]])], [crux_vkfft=yes], [crux_vkfft="no (install libvkfft-dev)"])
    CPPFLAGS=$crux_saved_cppflags
    AC_MSG_RESULT([$crux_vkfft])])
  AS_IF([test "x$crux_vkfft" = xyes], [AC_DEFINE([CRUX_HAVE_VKFFT], [1], [Whether OpenCL has Fourier transforms.])],
        [test -n "$with_vkfft" && test "x$with_vkfft" != xno], [AC_MSG_ERROR([VkFFT: $crux_vkfft])])
  AM_CONDITIONAL([VKFFT], [test "x$crux_vkfft" = xyes])
  AC_SUBST([VKFFT_CFLAGS])
])
