/* SPDX-License-Identifier: BSD-3-Clause */
/* What one core can do at best: fused multiply-adds in float32 on its widest vectors, and reading from memory.
 * It prints {"flops": X, "bytes": Y}, both for a second. */
#include "base/clock.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Twelve chains hide the latency of two units, and fit in sixteen registers. */
enum { CHAINS = 12, TURNS = 20000000, REPEATS = 5, MEMORY = 512 << 20 };

static volatile float factor = 0.5F, sink;

#define DEFINE_FLOPS(name, bytes, attribute)                                                                           \
    __attribute__((attribute)) static double name(void) {                                                              \
        typedef float vector __attribute__((vector_size(bytes)));                                                      \
        const vector a = (vector){0} + factor;                                                                         \
        vector sum[CHAINS];                                                                                            \
        for (int c = 0; c < CHAINS; c++) sum[c] = a + (float)c;                                                        \
        for (int turn = 0; turn < TURNS; turn++) {                                                                     \
            _Pragma("GCC unroll 12") for (int c = 0; c < CHAINS; c++) sum[c] = sum[c] * a + a;                         \
        }                                                                                                              \
        for (int c = 1; c < CHAINS; c++) sum[0] += sum[c];                                                             \
        for (size_t lane = 0; lane < (bytes) / sizeof(float); lane++) sink = sum[0][lane];                             \
        return 2.0 * TURNS * CHAINS * (bytes) / sizeof(float);                                                         \
    }

DEFINE_FLOPS(portable_flops, 16, noinline)
#ifdef __x86_64__
DEFINE_FLOPS(avx2_flops, 32, target("avx2,fma"))
DEFINE_FLOPS(avx512_flops, 64, target("avx512f"))
#endif

static double widest_flops(void) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f")) return avx512_flops();
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return avx2_flops();
#endif
    return portable_flops();
}

static char *memory;

/* The C library's search is vectorised and prefetches. It finds nothing. */
static double read_memory(void) { return memchr(memory, 2, MEMORY) ? 0 : MEMORY; }

static double best_rate(double (*work)(void)) {
    double best = 0;
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        const double start = crux_clock(), done = work();
        best = fmax(best, done / (crux_clock() - start));
    }
    return best;
}

int main(void) {
    memory = malloc(MEMORY);
    if (!memory) {
        fprintf(stderr, "limits: out of memory\n");
        return 1;
    }
    memset(memory, factor > 0, MEMORY);
    const double bytes = best_rate(read_memory);
    printf("{\"flops\": %.4g, \"bytes\": %.4g}\n", best_rate(widest_flops), bytes);
    free(memory);
    return 0;
}
