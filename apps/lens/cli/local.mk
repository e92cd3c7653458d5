# SPDX-License-Identifier: BSD-3-Clause
bin_PROGRAMS += crux-lens
crux_lens_SOURCES = %D%/main.c %D%/verbs.h
crux_lens_SOURCES += %D%/inputs.h %D%/inputs.c %D%/init.c %D%/init_text.h %D%/init_text.c %D%/simulate.c %D%/logp.c
crux_lens_SOURCES += %D%/fit.c %D%/demo.c %D%/diagnose.c %D%/fitting.h %D%/fitting.c %D%/fitting_results.c \
    %D%/batch.c %D%/survey.h %D%/survey_system.c %D%/survey_results.c
crux_lens_SOURCES += %D%/pictures.h %D%/picture_corner.c %D%/picture_curves.h %D%/picture_curves.c %D%/picture_data.c \
    %D%/picture_model.c %D%/picture_portrait.c %D%/picture_sky.h %D%/picture_sky.c
crux_lens_LDADD = $(program_libs)
