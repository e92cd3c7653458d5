# SPDX-License-Identifier: BSD-3-Clause
# The kernel language; what is worked out from the rows; the model; what its solvers share; its optimiser; its files.
libcore_la_SOURCES += %D%/scan.h %D%/scan.c %D%/kernel.h %D%/kernel.c %D%/parse.c %D%/compile.c %D%/print.c
libcore_la_SOURCES += %D%/data.h %D%/data.c %D%/share.c %D%/mean.c %D%/defaults.c %D%/period.c %D%/subset.c
libcore_la_SOURCES += %D%/solver.h %D%/options.h %D%/options.c %D%/model.h %D%/model.c %D%/parameters.c %D%/plan.c \
    %D%/choice.c %D%/inducing.c %D%/fit.c %D%/predict.c %D%/score.c %D%/warnings.c
libcore_la_SOURCES += %D%/algebra.h %D%/algebra.c %D%/points.c %D%/joint.h %D%/joint.c
libcore_la_SOURCES += %D%/optimize.c %D%/search.h %D%/search.c %D%/trial.h %D%/trial.c
libcore_la_SOURCES += %D%/file.h %D%/save.c %D%/load.c %D%/checkpoint.c
