# SPDX-License-Identifier: BSD-3-Clause
# CRUX_OPENCL: on where StarPU has it and the loader and CLBlast are installed.
AC_DEFUN([CRUX_OPENCL], [
  AC_ARG_WITH([opencl], [AS_HELP_STRING([--without-opencl], [build no OpenCL implementations])])
  crux_opencl=yes
  AS_IF([test "x$with_opencl" = xno], [crux_opencl="no (--without-opencl)"], [
    CRUX_STARPU_HAS([STARPU_USE_OPENCL],
      [PKG_CHECK_MODULES([OPENCL], [OpenCL clblast], [],
        [crux_opencl="no (install ocl-icd-opencl-dev and libclblast-dev)"])],
      [crux_opencl="no (this StarPU was built without it)"])])
  AS_IF([test "x$crux_opencl" = xyes], [AC_DEFINE([CRUX_HAVE_OPENCL], [1], [Whether the OpenCL launcher is built.])],
        [test "x$with_opencl" = xyes], [AC_MSG_ERROR([OpenCL: $crux_opencl])])
  AM_CONDITIONAL([OPENCL], [test "x$crux_opencl" = xyes])
])

# CRUX_CUDA: on where StarPU has it and nvcc is found.
AC_DEFUN([CRUX_CUDA], [
  AC_ARG_WITH([cuda], [AS_HELP_STRING([--with-cuda=DIR], [use the CUDA toolkit installed there])])
  AC_ARG_WITH([cuda-arch], [AS_HELP_STRING([--with-cuda-arch=LIST], [compute capabilities to compile for @<:@80,90@:>@])],
    [], [with_cuda_arch=80,90])
  AC_ARG_VAR([NVCC], [the CUDA compiler])
  AS_CASE([$with_cuda], [no], [NVCC=],
    [""|yes], [AC_PATH_PROG([NVCC], [nvcc], [], [$PATH:${CUDA_HOME:-/usr/local/cuda}/bin])],
    [AC_PATH_PROG([NVCC], [nvcc], [], [$with_cuda/bin])])
  crux_cuda=yes
  AS_IF([test "x$with_cuda" = xno], [crux_cuda="no (--without-cuda)"], [
    CRUX_STARPU_HAS([STARPU_USE_CUDA], [test -n "$NVCC" || crux_cuda="no (nvcc was not found; give --with-cuda=DIR)"],
      [crux_cuda="no (this StarPU was built without it)"])])
  AS_IF([test -n "$NVCC"], [
    crux_cuda_home=`dirname "$NVCC"`/..
    CUDA_CFLAGS="-isystem $crux_cuda_home/include"
    for arch in `echo "$with_cuda_arch" | sed 's/sm_//g; s/,/ /g'`; do
      CUDA_ARCH_FLAGS="$CUDA_ARCH_FLAGS -gencode arch=compute_$arch,code=sm_$arch"
    done
    dnl PTX of the last one, which the driver compiles for a newer GPU.
    CUDA_ARCH_FLAGS="$CUDA_ARCH_FLAGS -gencode arch=compute_$arch,code=compute_$arch"])
  AS_IF([test "x$crux_cuda" = xyes], [
      CUDA_LIBS="-L$crux_cuda_home/lib64 -R$crux_cuda_home/lib64 -lcusolver -lcublas -lcudart"
      AC_DEFINE([CRUX_HAVE_CUDA], [1], [Whether the CUDA launcher is built.])],
    [test -n "$with_cuda" && test "x$with_cuda" != xno], [AC_MSG_ERROR([CUDA: $crux_cuda])])
  AM_CONDITIONAL([CUDA], [test "x$crux_cuda" = xyes])
  AC_SUBST([CUDA_CFLAGS])
  AC_SUBST([CUDA_LIBS])
  AC_SUBST([CUDA_ARCH_FLAGS])
])
