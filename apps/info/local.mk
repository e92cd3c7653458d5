# SPDX-License-Identifier: BSD-3-Clause
bin_PROGRAMS += crux-info
crux_info_SOURCES = %D%/main.c %D%/check.h %D%/check.c
crux_info_LDADD = $(program_libs)
