# SPDX-License-Identifier: BSD-3-Clause
# Builds the examples against an installed Crux. Copy this folder, name PREFIX/lib/pkgconfig in PKG_CONFIG_PATH, and make.
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -Wall
ifneq ($(shell $(PKG_CONFIG) --exists crux && echo found),found)
$(error pkg-config cannot find Crux: add its lib/pkgconfig folder to PKG_CONFIG_PATH)
endif

CRUX_CODELETS = softplus gain inner stencil
include $(shell $(PKG_CONFIG) --variable=rules crux)

programs = $(basename $(wildcard *.c))
all: $(programs)

own-codelet spiking-codelet dot laplacian: $(CRUX_OBJECTS)

# These call MPI or StarPU themselves, and so need the very ones that Crux was built with.
heat: CRUX_CFLAGS += $(shell $(PKG_CONFIG) --cflags crux-mpi)
heat: CRUX_LIBS += $(shell $(PKG_CONFIG) --libs crux-mpi)
host: CRUX_CFLAGS += $(shell $(PKG_CONFIG) --cflags crux-starpu)
host: CRUX_LIBS += $(shell $(PKG_CONFIG) --libs crux-starpu)

$(programs): %: %.c
	$(CC) $(CPPFLAGS) $(CRUX_CFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(CRUX_LIBS) -lm

clean:
	rm -f $(programs) $(CRUX_CLEANFILES)
.PHONY: all clean
