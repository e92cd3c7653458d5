/* SPDX-License-Identifier: BSD-3-Clause */
/* Four floats at a time, for the kernels. A GPU needs about as long to load a quad as to load one float. */
#ifndef CRUX_CODELETS_TENSOR_QUADS_H
#define CRUX_CODELETS_TENSOR_QUADS_H

#include <crux/device/dialect.h>

enum { QUAD = 4 };

/* An array stays in registers only if its loops are unrolled. OpenCL's compilers are left to decide, since those for
 * cores would take long over it. A kernel may also leave registers for so many work groups on a multiprocessor. */
#ifdef __CUDACC__
#define UNROLLED _Pragma("unroll")
#define KERNEL_FOR_GROUPS(groups) extern "C" __global__ __launch_bounds__(CRUX_GROUP_SIZE, groups)
#else
#define UNROLLED
#define KERNEL_FOR_GROUPS(groups) CRUX_KERNEL
#endif
#define KERNEL_FOR_2_GROUPS KERNEL_FOR_GROUPS(2)
#define KERNEL_FOR_4_GROUPS KERNEL_FOR_GROUPS(4)
/* NOLINTNEXTLINE(bugprone-macro-parentheses): it declares. */
#define UNROLLED_FOR(i, n) UNROLLED for (int i = 0; (i) < (n); (i)++)

#ifndef CRUX_ON_HOST
CRUX_INLINE bool quad_is_aligned(CRUX_GLOBAL const float *at) { return (size_t)at % sizeof(float4) == 0; }

CRUX_INLINE void quad_unpack(float4 quad, float *x) { x[0] = quad.x, x[1] = quad.y, x[2] = quad.z, x[3] = quad.w; }

CRUX_INLINE float4 quad_pack(const float *x) {
    float4 quad;
    quad.x = x[0], quad.y = x[1], quad.z = x[2], quad.w = x[3];
    return quad;
}

/* For aligned places. */
CRUX_INLINE void quad_load(CRUX_GLOBAL const float *at, float *x) { quad_unpack(*(CRUX_GLOBAL const float4 *)at, x); }
CRUX_INLINE void quad_store(CRUX_GLOBAL float *at, const float *x) { *(CRUX_GLOBAL float4 *)at = quad_pack(x); }
CRUX_INLINE void quad_get(CRUX_LOCAL const float *at, float *x) { quad_unpack(*(CRUX_LOCAL const float4 *)at, x); }
CRUX_INLINE void quad_put(CRUX_LOCAL float *at, const float *x) { *(CRUX_LOCAL float4 *)at = quad_pack(x); }

/* For any: `count` floats, one at least, `step` apart. The rest of a quad repeats the first, and is not written. */
CRUX_INLINE void quad_read(CRUX_GLOBAL const float *at, int64_t step, int count, float *x) {
    if (step == 1 && count >= QUAD && quad_is_aligned(at))
        quad_load(at, x);
    else
        UNROLLED_FOR (i, QUAD) x[i] = at[i < count ? i * step : 0];
}

CRUX_INLINE void quad_write(CRUX_GLOBAL float *at, int64_t step, int count, const float *x) {
    if (step == 1 && count >= QUAD && quad_is_aligned(at))
        quad_store(at, x);
    else
        UNROLLED_FOR (i, QUAD)
            if (i < count) at[i * step] = x[i];
}
#endif

#endif
