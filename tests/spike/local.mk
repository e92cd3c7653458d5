# SPDX-License-Identifier: BSD-3-Clause

# Construction.
if CMOCKA
check_PROGRAMS += %D%/draws.test %D%/synapses.test
TESTS += %D%/draws.test %D%/synapses.test
%C%_draws_test_SOURCES = %D%/draws.c
%C%_draws_test_LDADD = $(test_libs)
%C%_synapses_test_SOURCES = %D%/synapses.c
%C%_synapses_test_LDADD = $(test_libs)
endif

# The exchange. tests/runtime/test_ranks.py runs it on several ranks.
if CMOCKA
check_PROGRAMS += %D%/exchange.test
TESTS += %D%/exchange.test
%C%_exchange_test_SOURCES = %D%/exchange.c
%C%_exchange_test_LDADD = $(world_libs)
endif

# Checkpoints, which tests/runtime/test_ranks.py runs on several ranks too, and the numbers of the files.
if CMOCKA
check_PROGRAMS += %D%/checkpoint.test %D%/digits.test
TESTS += %D%/checkpoint.test %D%/digits.test
%C%_checkpoint_test_SOURCES = %D%/checkpoint.c
%C%_checkpoint_test_LDADD = $(world_libs)
%C%_digits_test_SOURCES = %D%/digits.c
%C%_digits_test_LDADD = $(CMOCKA_LIBS)
endif

# The steps of an advance.
if CMOCKA
check_PROGRAMS += %D%/pace.test
TESTS += %D%/pace.test
%C%_pace_test_SOURCES = %D%/pace.c apps/spike/cli/pace.c
%C%_pace_test_LDADD = $(world_libs)
endif

# The model file and the placement.
if CMOCKA
check_PROGRAMS += %D%/model.test %D%/placement.test
TESTS += %D%/model.test %D%/placement.test
%C%_model_test_SOURCES = %D%/model.c %D%/model_support.h
%C%_model_test_LDADD = $(test_libs)
%C%_placement_test_SOURCES = %D%/placement.c %D%/model_support.h
%C%_placement_test_LDADD = $(test_libs)
endif

# <crux/spike.h>. tests/runtime/test_ranks.py runs it on several ranks too.
if CMOCKA
check_PROGRAMS += %D%/network.test
TESTS += %D%/network.test
%C%_network_test_SOURCES = %D%/network.c
%C%_network_test_LDADD = $(world_libs)
endif
