/* SPDX-License-Identifier: BSD-3-Clause */
/* Choosing the CPU path at run time, and holding any BLAS to one thread a task. */
#include "config.h"

#include "runtime/start/processor.h"

#include "runtime/start/environment.h"

#include <string.h>
#include <strings.h>

static const char *const simd_names[CRUX_SIMD_COUNT] = {"generic", "avx2", "avx512"};

const char *simd_name(crux_simd simd) { return simd_names[simd]; }

crux_simd simd_widest(void) {
#ifdef CRUX_HAVE_X86
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return CRUX_SIMD_GENERIC;
    return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")
               ? CRUX_SIMD_AVX512
               : CRUX_SIMD_AVX2;
#else
    return CRUX_SIMD_GENERIC;
#endif
}

crux_status simd_choose(crux_simd *simd) {
    const char *name = environment_text("CRUX_SIMD");
    *simd = simd_widest();
    if (!name) return CRUX_OK;
    for (crux_simd named = 0; named < CRUX_SIMD_COUNT; named++) {
        if (strcasecmp(name, simd_names[named]) != 0) continue;
        if (named > *simd)
            return CRUX_FAIL(CRUX_ERR_UNAVAILABLE, "CRUX_SIMD is '%s', but this processor stops at %s", name,
                             simd_names[*simd]);
        *simd = named;
        return CRUX_OK;
    }
    return CRUX_FAIL(CRUX_ERR_INPUT, "CRUX_SIMD is '%.40s', but must be generic, avx2 or avx512", name);
}

/* Weak, so that each is NULL unless the BLAS that was linked has it. */
#define WEAK __attribute__((weak, visibility("default")))
WEAK int openblas_get_num_threads(void);
WEAK void openblas_set_num_threads(int threads);
WEAK char *openblas_get_corename(void);
WEAK int MKL_Get_Max_Threads(void);
WEAK void MKL_Set_Num_Threads(int threads);
WEAK int64_t bli_thread_get_num_threads(void);
WEAK void bli_thread_set_num_threads(int64_t threads);

int blas_set_threads(int threads) {
    int before = 0;
    if (openblas_get_num_threads && openblas_set_num_threads) {
        before = openblas_get_num_threads();
        openblas_set_num_threads(threads);
    } else if (MKL_Get_Max_Threads && MKL_Set_Num_Threads) {
        before = MKL_Get_Max_Threads();
        MKL_Set_Num_Threads(threads);
    } else if (bli_thread_get_num_threads && bli_thread_set_num_threads) {
        before = (int)bli_thread_get_num_threads();
        bli_thread_set_num_threads(threads);
    }
    return before;
}

const char *blas_core_name(void) { return openblas_get_corename ? openblas_get_corename() : "unknown"; }

crux_simd blas_simd(void) {
    static const struct {
        const char *core;
        crux_simd simd;
    } narrow[] = {{"Haswell", CRUX_SIMD_AVX2},     {"Zen", CRUX_SIMD_AVX2},          {"Sandybridge", CRUX_SIMD_GENERIC},
                  {"Nehalem", CRUX_SIMD_GENERIC},  {"Core2", CRUX_SIMD_GENERIC},     {"Penryn", CRUX_SIMD_GENERIC},
                  {"Prescott", CRUX_SIMD_GENERIC}, {"Barcelona", CRUX_SIMD_GENERIC}, {"Katmai", CRUX_SIMD_GENERIC}};
    for (int i = 0; i < CRUX_LEN(narrow); i++)
        if (strcasecmp(blas_core_name(), narrow[i].core) == 0) return narrow[i].simd;
    return simd_widest();
}
