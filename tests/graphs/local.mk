# SPDX-License-Identifier: BSD-3-Clause
if CMOCKA
check_PROGRAMS += %D%/cg.test %D%/linalg.test %D%/scaling.test %D%/devices.test
TESTS += %D%/cg.test %D%/linalg.test %D%/scaling.test %D%/devices.test
%C%_cg_test_SOURCES = %D%/cg.c
%C%_cg_test_LDADD = $(world_libs)
%C%_linalg_test_SOURCES = %D%/linalg.c
%C%_linalg_test_LDADD = $(world_libs)
%C%_devices_test_SOURCES = %D%/devices.c
%C%_devices_test_LDADD = $(world_libs)
%C%_scaling_test_SOURCES = %D%/scaling.c
%C%_scaling_test_LDADD = $(world_libs)
endif

EXTRA_DIST += %D%/diagnostics/make_reference.py %D%/diagnostics/draws.npy %D%/diagnostics/expected.csv
if CMOCKA
check_PROGRAMS += %D%/diagnostics.test
TESTS += %D%/diagnostics.test
%C%_diagnostics_test_SOURCES = %D%/diagnostics.c
%C%_diagnostics_test_LDADD = $(test_libs)
endif
