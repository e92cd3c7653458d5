# SPDX-License-Identifier: BSD-3-Clause
# GNU Make rules for codelets of your own. Each is a folder with codelet.c, cpu.c and perhaps device.cl:
#
#     CRUX_CODELETS = softplus
#     include $(shell pkg-config --variable=rules crux)
#     program: program.o $(CRUX_OBJECTS)
#             $(CC) -o $@ $^ $(CRUX_LIBS) -lm
#
# Set before the include:
#   CRUX_CODELETS   the folders, relative to CRUX_SOURCE (by default the current folder)
#   CRUX_PORTABLE   those, or patterns of those, whose cpu.c only calls a library and needs no vector paths
#   CRUX_FLOAT64    those that exist in float64 alone
#   CRUX_FLOAT32    those that exist in float32 alone
#   CRUX_EXACT      those that must give the same bits on every device: no product and sum are contracted into one
#   CC, CPPFLAGS, CFLAGS, NVCCFLAGS, PKG_CONFIG
# It gives:
#   CRUX_OBJECTS    what to link
#   CRUX_CFLAGS, CRUX_LIBS    pkg-config's flags, and the library's folder as a run path
#   CRUX_CLEANFILES
crux_rules := $(dir $(lastword $(MAKEFILE_LIST)))
crux_goal := $(.DEFAULT_GOAL)
PKG_CONFIG ?= pkg-config
CRUX_SOURCE ?= .

CRUX_CFLAGS := $(shell $(PKG_CONFIG) --cflags crux)
CRUX_LIBS := $(shell $(PKG_CONFIG) --libs crux) -Wl,-rpath,$(shell $(PKG_CONFIG) --variable=libdir crux)
CRUX_OBJECTS = $(call crux_objects_of,$(patsubst %/,%,$(CRUX_CODELETS)))
CRUX_CLEANFILES = $(crux_products)

crux_all_objects = $(CRUX_OBJECTS)
crux_source = $(CRUX_SOURCE)
crux_o = o
crux_compile = $(CC) -I$(CRUX_SOURCE) $(CPPFLAGS) $(CRUX_CFLAGS) -fPIC $(CFLAGS)
crux_x86 := $(filter x86_64-%,$(shell $(CC) -dumpmachine))
crux_embedder = $(crux_rules)embed-kernels
crux_headers := $(shell $(PKG_CONFIG) --variable=includedir crux)
crux_includes = -I$(CRUX_SOURCE) $(filter -I%,$(CPPFLAGS)) -I$(crux_headers)
crux_cuda := $(shell $(PKG_CONFIG) --variable=nvcc crux)
crux_nvcc = $(if $(crux_cuda),$(crux_cuda) $(NVCCFLAGS))

vpath %.c $(CRUX_SOURCE)
vpath %.cl $(CRUX_SOURCE)
include $(crux_rules)recipes.mk
.DEFAULT_GOAL := $(crux_goal)
