# SPDX-License-Identifier: BSD-3-Clause
# `make check` builds these, and tests/runtime/test_ranks.py runs them.
check_PROGRAMS += %D%/graph %D%/regression
%C%_graph_SOURCES = %D%/graph.c
%C%_graph_LDADD = libcrux.la
%C%_regression_SOURCES = %D%/regression.c
%C%_regression_LDADD = libcrux.la
