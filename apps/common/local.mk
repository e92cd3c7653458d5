# SPDX-License-Identifier: BSD-3-Clause
# What every program does alike. It is linked into the programs, never into the library.
noinst_LTLIBRARIES += libcommon.la
libcommon_la_SOURCES = %D%/app.h %D%/run.h %D%/summary.h %D%/plot.h
libcommon_la_LIBADD = $(JANSSON_LIBS) $(CAIRO_LIBS)

# What a program links.
program_libs = libcommon.la libsupport.la libcrux.la
