# SPDX-License-Identifier: BSD-3-Clause
libsupport_la_SOURCES += \
    %D%/csv.h \
    %D%/date.h \
    %D%/dtype.h \
    %D%/encoding.c \
    %D%/input.c \
    %D%/input.h \
    %D%/npy.h \
    %D%/output.c \
    %D%/output.h \
    %D%/safetensors.h \
    %D%/table.h \
    %D%/yaml.h
