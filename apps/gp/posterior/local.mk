# SPDX-License-Identifier: BSD-3-Clause
libcore_la_SOURCES += %D%/priors.h %D%/priors.c %D%/sampler.c \
    %D%/warnings.c %D%/warnings.h %D%/mixture.h %D%/mixture.c
