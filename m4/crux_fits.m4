# SPDX-License-Identifier: BSD-3-Clause
# CRUX_FITS: CFITSIO, without which images are read from .npy files only.
AC_DEFUN([CRUX_FITS], [
  AC_ARG_WITH([cfitsio], [AS_HELP_STRING([--without-cfitsio], [read no FITS files])])
  AS_IF([test "x$with_cfitsio" = xno], [crux_cfitsio="no (--without-cfitsio)" CFITSIO_LIBS=],
    [PKG_CHECK_MODULES([CFITSIO], [cfitsio], [crux_cfitsio=yes], [crux_cfitsio="no (install libcfitsio-dev)"])])
  CFITSIO_CFLAGS=`echo " $CFITSIO_CFLAGS" | sed 's| -I| -isystem |g'`
  AM_CONDITIONAL([CFITSIO], [test "x$crux_cfitsio" = xyes])
  AS_IF([test "x$crux_cfitsio" = xyes], [AC_DEFINE([CRUX_HAVE_CFITSIO], [1], [Whether FITS files are read.])],
    [test "x$with_cfitsio" = xyes],
    [AC_MSG_ERROR([CFITSIO is missing: install libcfitsio-dev])])
])
