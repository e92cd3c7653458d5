# SPDX-License-Identifier: BSD-3-Clause
# CRUX_MPI: takes the flags of any MPI-3 from its compiler wrapper.
AC_DEFUN([CRUX_MPI], [
  AC_ARG_VAR([MPICC], [the MPI compiler wrapper, asked for its flags])
  AC_ARG_VAR([MPIEXEC], [the MPI launcher, for the tests])
  AC_ARG_VAR([MPI_CFLAGS], [C flags for MPI, instead of asking MPICC])
  AC_ARG_VAR([MPI_LIBS], [linker flags for MPI, instead of asking MPICC])
  AC_CHECK_PROGS([MPICC], [mpicc mpiicx mpiicc])
  # The launcher that is named like the wrapper, such as mpirun.mpich, or lies beside it.
  crux_launcher=`echo "$MPICC" | sed -n 's|mpicc\(@<:@^/@:>@*\)$|mpirun\1|p'`
  AS_IF([test -z "$MPIEXEC" && command -v "$crux_launcher" >/dev/null], [MPIEXEC=$crux_launcher])
  AC_CHECK_PROGS([MPIEXEC], [mpirun mpiexec])
  AS_IF([test -n "$MPICC" && test -z "$MPI_CFLAGS$MPI_LIBS"], [
    for flag in `$MPICC -show 2>/dev/null`; do
      AS_CASE([$flag],
        [-I*], [MPI_CFLAGS="$MPI_CFLAGS -isystem `echo $flag | cut -c3-`"],
        [-D*], [MPI_CFLAGS="$MPI_CFLAGS $flag"],
        [-L*|-l*|-Wl,*|-pthread], [MPI_LIBS="$MPI_LIBS $flag"])
    done])
  CRUX_TRY_LINK([MPI 3], [$MPI_CFLAGS], [$MPI_LIBS], [#include <mpi.h>], [return MPI_Comm_split_type(0, 0, 0, 0, 0);],
    [], [AC_MSG_ERROR([MPI is missing: install libopenmpi-dev and openmpi-bin, or set MPICC])])
])

# CRUX_STARPU: StarPU-MPI 1.4 or 1.3, and hwloc.
AC_DEFUN([CRUX_STARPU], [
  AC_ARG_WITH([starpu], [AS_HELP_STRING([--with-starpu=PREFIX], [use the StarPU installed there])])
  AS_CASE([$with_starpu], [""|yes], [], [no], [AC_MSG_ERROR([Crux cannot be built without StarPU])], [
    AS_IF([ls "$with_starpu"/lib*/pkgconfig/starpumpi-1.?.pc >/dev/null 2>&1], [],
      [AC_MSG_ERROR([$with_starpu holds no StarPU with MPI: it has no lib/pkgconfig/starpumpi-1.4.pc; tools/build-starpu builds one])])
    export PKG_CONFIG_PATH="$with_starpu/lib/pkgconfig:$with_starpu/lib64/pkgconfig${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}"])
  PKG_CHECK_EXISTS([starpumpi-1.4], [STARPU_MODULE=starpumpi-1.4], [STARPU_MODULE=starpumpi-1.3])
  PKG_CHECK_MODULES([STARPU], [$STARPU_MODULE hwloc >= 2.0], [],
    [AC_MSG_ERROR([StarPU-MPI or hwloc 2 is missing: install libstarpu-dev and libhwloc-dev, or give --with-starpu])])
  STARPU_CFLAGS=`echo " $STARPU_CFLAGS" | sed 's| -I| -isystem |g; s| -DSTARPU_OPENCL_DATADIR=@<:@^ @:>@*||'`
  crux_starpu_version=`$PKG_CONFIG --modversion $STARPU_MODULE`
  crux_starpu_libdir=`$PKG_CONFIG --variable=libdir $STARPU_MODULE`
  AS_CASE([$with_starpu], [""|yes], [], [STARPU_LIBS="-Wl,-rpath,$crux_starpu_libdir $STARPU_LIBS"])
  crux_starpu_cpus=`printf '#include <starpu_config.h>\nSTARPU_MAXCPUS\n' | $CC -E -P $STARPU_CFLAGS - | tail -n 1`
  AC_SUBST([STARPU_MODULE])
  CRUX_SAME_MPI
])

# CRUX_SAME_MPI: StarPU built on one family of MPI links with the other, and crashes at its first message.
AC_DEFUN([CRUX_SAME_MPI], [
  crux_starpu_mpi=$crux_starpu_libdir/lib$STARPU_MODULE.so
  AS_IF([test -r "$crux_starpu_mpi"], [
    AS_IF([grep -q ompi_mpi_comm_world "$crux_starpu_mpi"], [crux_its_mpi="Open MPI"], [crux_its_mpi="another MPI than Open MPI"])
    CRUX_TRY_LINK([Open MPI], [$MPI_CFLAGS], [], [#include <mpi.h>], [return OPEN_MPI;],
      [crux_our_mpi="Open MPI"], [crux_our_mpi="another MPI than Open MPI"])
    AS_IF([test "$crux_its_mpi" != "$crux_our_mpi"], [
      AC_MSG_ERROR([the StarPU in $crux_starpu_libdir was built with $crux_its_mpi, but $MPICC belongs to $crux_our_mpi: set MPICC, or build a StarPU with tools/build-starpu and give --with-starpu])])])
])

# CRUX_STARPU_HAS(MACRO, IF-YES, IF-NO): whether StarPU was built with that feature.
AC_DEFUN([CRUX_STARPU_HAS], [
  CRUX_TRY_LINK([$1], [$STARPU_CFLAGS], [], [#include <starpu_config.h>
#ifndef $1
#error absent
#endif], [], [$2], [$3])
])
