# SPDX-License-Identifier: BSD-3-Clause
EXTRA_DIST += %D%/support.h %D%/picture.h
common_test_libs = libcommon.la libsupport.la libcore.la $(CMOCKA_LIBS)

if CMOCKA
check_PROGRAMS += %D%/progress.test %D%/ticks.test
TESTS += %D%/progress.test %D%/ticks.test
%C%_progress_test_SOURCES = %D%/progress.c
%C%_progress_test_LDADD = $(common_test_libs)
%C%_ticks_test_SOURCES = %D%/ticks.c
%C%_ticks_test_LDADD = $(common_test_libs)
if CAIRO
check_PROGRAMS += %D%/plot.test %D%/plot_fit.test %D%/lens_pictures.test
TESTS += %D%/plot.test %D%/plot_fit.test %D%/lens_pictures.test
%C%_plot_test_SOURCES = %D%/plot.c
%C%_plot_test_LDADD = $(common_test_libs)
%C%_plot_fit_test_SOURCES = %D%/plot_fit.c
%C%_plot_fit_test_LDADD = $(common_test_libs)
%C%_lens_pictures_test_SOURCES = %D%/lens_pictures.c apps/lens/cli/picture_curves.c apps/lens/cli/picture_sky.c \
    apps/lens/cli/picture_data.c
%C%_lens_pictures_test_LDADD = $(common_test_libs)
endif
endif

check_PROGRAMS += %D%/probe
%C%_probe_SOURCES = %D%/probe.c
%C%_probe_LDADD = $(program_libs)
TESTS += %D%/test_runs.py
EXTRA_DIST += %D%/test_runs.py

check_PROGRAMS += %D%/batch_probe
%C%_batch_probe_SOURCES = %D%/batch_probe.c
%C%_batch_probe_LDADD = $(program_libs)
TESTS += %D%/test_batches.py
EXTRA_DIST += %D%/test_batches.py
