# SPDX-License-Identifier: BSD-3-Clause
libcore_la_SOURCES += %D%/priors.h %D%/priors.c %D%/sampler.c %D%/mixture.h %D%/mixture.c
