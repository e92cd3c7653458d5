# SPDX-License-Identifier: BSD-3-Clause
# The solver that cg and ski share; cg's operator; the variances of predictions.
libcore_la_SOURCES += %D%/iterative.h %D%/state.h %D%/state.c %D%/blocks.c %D%/pivots.c %D%/solve.c %D%/predict.c
libcore_la_SOURCES += %D%/operator.c %D%/pairs.h %D%/pairs.c %D%/mean_check.c
libcore_la_SOURCES += %D%/variance.c %D%/checks.h %D%/checks.c %D%/pivot_variance.c %D%/survey.c %D%/solved_variance.c %D%/neighbours.c %D%/cloud.h %D%/cloud.c
