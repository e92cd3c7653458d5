# SPDX-License-Identifier: BSD-3-Clause
if CMOCKA
check_PROGRAMS += %D%/linalg.test %D%/scaling.test
TESTS += %D%/linalg.test %D%/scaling.test
%C%_linalg_test_SOURCES = %D%/linalg.c
%C%_linalg_test_LDADD = $(world_libs)
%C%_scaling_test_SOURCES = %D%/scaling.c
%C%_scaling_test_LDADD = $(world_libs)
endif
