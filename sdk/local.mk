# SPDX-License-Identifier: BSD-3-Clause
# What is installed for other people's builds: the pkg-config modules, and the make rules for codelets.
pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = crux.pc crux-mpi.pc crux-starpu.pc
dist_pkgdata_DATA = %D%/crux.mk %D%/recipes.mk
dist_pkgdata_SCRIPTS = tools/embed-kernels
EXTRA_DIST += $(pkgconfig_DATA:%=%D%/%.in)
CLEANFILES += $(pkgconfig_DATA)

# StarPU's and MPI's flags are written out and not required by name, since the name could find another build of them.
# Their folders go on the run path for the same reason. -R is Libtool's own flag, and some pkg-configs part an
# -isystem from its folder.
comma = ,
exported_cflags = $(strip $(subst -isystem ,-isystem,$(subst \,\\,$1)))
exported_libs = $(strip $(filter-out -R%,$1) $(patsubst -L%,-Wl$(comma)-rpath$(comma)%,$(filter -L%,$1)))
$(pkgconfig_DATA): Makefile
%.pc: %D%/%.pc.in
	$(AM_V_GEN)sed -e 's|@prefix[@]|$(prefix)|; s|@libdir[@]|$(libdir)|; s|@includedir[@]|$(includedir)|' \
	    -e 's|@pkgdatadir[@]|$(pkgdatadir)|; s|@version[@]|$(VERSION)|' \
	    -e 's|@nvcc[@]|$(strip $(if $(crux_nvcc),$(NVCC) $(CUDA_ARCH_FLAGS)))|; s|@mpiexec[@]|$(MPIEXEC)|' \
	    -e 's|@mpi_cflags[@]|$(call exported_cflags,$(MPI_CFLAGS))|' \
	    -e 's|@mpi_libs[@]|$(call exported_libs,$(MPI_LIBS))|' \
	    -e 's|@starpu_cflags[@]|$(call exported_cflags,$(STARPU_CFLAGS))|' \
	    -e 's|@starpu_libs[@]|$(call exported_libs,$(STARPU_LIBS))|' $< >$@
