# SPDX-License-Identifier: BSD-3-Clause
if CMOCKA
check_PROGRAMS += %D%/answers.test %D%/machine.test
TESTS += %D%/answers.test %D%/machine.test
%C%_answers_test_SOURCES = %D%/answers.c %D%/toy.c %D%/toy.h
%C%_answers_test_LDADD = $(world_libs)
%C%_machine_test_SOURCES = %D%/machine.c %D%/toy.c %D%/toy.h
%C%_machine_test_LDADD = $(world_libs)
endif
