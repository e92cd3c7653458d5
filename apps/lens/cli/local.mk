# SPDX-License-Identifier: BSD-3-Clause
bin_PROGRAMS += crux-lens
crux_lens_SOURCES = %D%/main.c %D%/verbs.h

crux_lens_LDADD = $(program_libs)
crux_lens_SOURCES += %D%/pictures.h
