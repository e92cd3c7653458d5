# SPDX-License-Identifier: BSD-3-Clause
check_PROGRAMS += %D%/probe
%C%_probe_LDADD = libcore.la libsupport.la

if CMOCKA
check_PROGRAMS += %D%/model.test
TESTS += %D%/model.test
%C%_model_test_SOURCES = %D%/model.c
%C%_model_test_LDADD = $(test_libs)
endif
