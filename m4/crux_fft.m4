# SPDX-License-Identifier: BSD-3-Clause
# CRUX_FFT: FFTW in both precisions.
AC_DEFUN([CRUX_FFT], [
  PKG_CHECK_MODULES([FFTW], [fftw3 >= 3.3.4 fftw3f >= 3.3.4], [],
    [AC_MSG_ERROR([FFTW 3, in single and double precision, is missing: install libfftw3-dev])])
])
