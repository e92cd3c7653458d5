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
    %D%/yaml.h \
    %D%/yaml_edit.c \
    %D%/yaml_emit.c \
    %D%/yaml_file.c \
    %D%/yaml_get.c \
    %D%/yaml_read.c \
    %D%/yaml_tree.c \
    %D%/yaml_tree.h
