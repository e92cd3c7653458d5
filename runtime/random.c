/* SPDX-License-Identifier: BSD-3-Clause */
/* Philox on the host. */
#define CRUX_REAL_BITS 64
#include <crux/device/philox.h>
#include <crux/random.h>

/* The FNV-1a hash. */
uint64_t crux_random_stream(const char *name) {
    uint64_t hash = 0xCBF29CE484222325U;
    for (; *name; name++) hash = (hash ^ (unsigned char)*name) * 0x100000001B3U;
    return hash;
}

double crux_random_uniform(uint64_t seed, uint64_t stream, uint64_t index) {
    return crux_draw_uniform(seed, stream, index);
}

double crux_random_normal(uint64_t seed, uint64_t stream, uint64_t index) {
    return crux_draw_normal(seed, stream, index);
}
