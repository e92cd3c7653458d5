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

# CRUX_CUDA_ARCH: nvcc's flags for the GPUs to compile for; by default 80, 90 and any others in this machine.
AC_DEFUN([CRUX_CUDA_ARCH], [
  crux_known_archs=`"$NVCC" --list-gpu-code | sed 's/^sm_//' | sort -n | xargs`
  AS_IF([test -z "$with_cuda_arch"], [
    with_cuda_arch="80 90"
    for arch in `nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | sed -n '/^@<:@0-9.@:>@*$/s/\.//p'`; do
      AS_CASE([" $crux_known_archs "], [*" $arch "*], [with_cuda_arch="$with_cuda_arch $arch"],
        [AC_MSG_WARN([this nvcc does not know this machine's GPU, of compute capability $arch])])
    done])
  crux_cuda_archs=`echo "$with_cuda_arch" | sed 's/sm_//g; s/\.//g' | tr ',; ' '\n\n\n' | sort -u | sort -n | xargs`
  test -n "$crux_cuda_archs" || AC_MSG_ERROR([--with-cuda-arch names no GPU; choose from $crux_known_archs])
  dnl One PTX, for the oldest, is assembled for each of them, and is kept for the driver to compile for a newer GPU.
  crux_ptx=compute_`echo "$crux_cuda_archs" | cut -d ' ' -f 1`
  CUDA_ARCH_FLAGS="-gencode arch=$crux_ptx,code=$crux_ptx"
  for arch in $crux_cuda_archs; do
    AS_CASE([" $crux_known_archs "], [*" $arch "*], [],
      [AC_MSG_ERROR([--with-cuda-arch: $NVCC cannot compile for '$arch'; choose from $crux_known_archs])])
    CUDA_ARCH_FLAGS="$CUDA_ARCH_FLAGS -gencode arch=$crux_ptx,code=sm_$arch"
  done
])

# CRUX_CUDA_LIBRARIES: the toolkit's libraries, which must be of the version that StarPU uses.
AC_DEFUN([CRUX_CUDA_LIBRARIES], [
  CUDA_LIBS="-lcusolver -lcublas -lcudart"
  for dir in "$crux_cuda_home/lib64" "$crux_cuda_home/lib"; do
    AS_IF([test -f "$dir/libcudart.so"], [CUDA_LIBS="-L$dir -Wl,-rpath,$dir $CUDA_LIBS"; break])
  done
  CRUX_TRY_LINK([CUDA 12 or later, cuBLAS and cuSOLVER], [$CUDA_CFLAGS], [$CUDA_LIBS], [#include <cusolverDn.h>
#include <cuda_runtime_api.h>
#if CUDART_VERSION < 12000
#error old
#endif], [return cudaFree(0) + cublasDestroy_v2(0) + cusolverDnDestroy(0);],
    [], [crux_cuda="no ($crux_cuda_home is older than CUDA 12, or lacks cuBLAS or cuSOLVER)" CUDA_LIBS=])
  crux_starpu_cuda=`readelf -d "$crux_starpu_libdir"/libstarpu-1.?.so 2>/dev/null | sed -n 's/.*libcudart\.so\.\(@<:@0-9@:>@*\).*/\1/p'`
  AS_CASE([$crux_cuda_version], ["${crux_starpu_cuda:+$crux_starpu_cuda.}"*], [],
    [AC_MSG_ERROR([StarPU was built with CUDA $crux_starpu_cuda, and $NVCC is $crux_cuda_version; give that toolkit in --with-cuda=DIR, or build StarPU again])])
])

# CRUX_CUDA: on where StarPU has it and nvcc is found.
AC_DEFUN([CRUX_CUDA], [
  AC_ARG_WITH([cuda], [AS_HELP_STRING([--with-cuda=DIR], [use the CUDA toolkit installed there])])
  AC_ARG_WITH([cuda-arch], [AS_HELP_STRING([--with-cuda-arch=LIST],
    [compute capabilities to compile for @<:@80,90 and this machine's@:>@])])
  AC_ARG_VAR([NVCC], [the CUDA compiler])
  dnl The toolkit that StarPU was built with comes first.
  crux_nvcc_path=`$PKG_CONFIG --cflags-only-I $STARPU_MODULE | tr ' ' '\n' | sed -n 's|^-I\(.*cuda.*\)/include$|\1/bin:|p' | tr -d '\n'`
  AS_CASE([$with_cuda], [no], [NVCC=],
    [""|yes], [AC_PATH_PROG([NVCC], [nvcc], [], [$crux_nvcc_path$PATH:${CUDA_HOME:-/usr/local/cuda}/bin])],
    [AC_PATH_PROG([NVCC], [nvcc], [], [$with_cuda/bin])])
  crux_cuda=yes
  AS_IF([test "x$with_cuda" = xno], [crux_cuda="no (--without-cuda)"], [
    CRUX_STARPU_HAS([STARPU_USE_CUDA], [test -n "$NVCC" || crux_cuda="no (nvcc was not found; give --with-cuda=DIR)"],
      [crux_cuda="no (this StarPU was built without it; tools/build-starpu builds one for --with-starpu)"])])
  AS_IF([test -n "$NVCC"], [
    crux_cuda_home=`readlink -f "$NVCC" | sed 's|/@<:@^/@:>@*/@<:@^/@:>@*$||'`
    crux_cuda_version=`"$NVCC" --version | sed -n 's/.*release \(@<:@0-9.@:>@*\).*/\1/p'`
    test "$crux_cuda_home" = /usr || CUDA_CFLAGS="-isystem $crux_cuda_home/include"
    CRUX_CUDA_ARCH])
  AS_IF([test "x$crux_cuda" = xyes], [CRUX_CUDA_LIBRARIES])
  crux_cuda_summary=$crux_cuda
  AS_IF([test "x$crux_cuda" = xyes], [
      crux_cuda_summary="$crux_cuda_version in $crux_cuda_home, for compute capability $crux_cuda_archs and newer"
      AC_DEFINE([CRUX_HAVE_CUDA], [1], [Whether the CUDA launcher is built.])],
    [test -n "$with_cuda" && test "x$with_cuda" != xno], [AC_MSG_ERROR([CUDA: $crux_cuda])])
  AM_CONDITIONAL([CUDA], [test "x$crux_cuda" = xyes])
  AC_SUBST([CUDA_CFLAGS])
  AC_SUBST([CUDA_LIBS])
  AC_SUBST([CUDA_ARCH_FLAGS])
])
