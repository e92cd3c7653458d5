/* SPDX-License-Identifier: BSD-3-Clause */
/* Philox4x32-10 (Salmon, Moraes, Dror and Shaw 2011), as one text for all devices.
 * The key is the seed. The counter is the item's index, then the stream that names what is drawn. */
#ifndef CRUX_DEVICE_PHILOX_H
#define CRUX_DEVICE_PHILOX_H

#include <crux/device/maths.h>

struct crux_philox {
    uint32_t a, b, c, d;
};

CRUX_INLINE struct crux_philox crux_philox(uint64_t seed, uint64_t stream, uint64_t index) {
    struct crux_philox x = {(uint32_t)index, (uint32_t)(index >> 32), (uint32_t)stream, (uint32_t)(stream >> 32)};
    uint32_t key_low = (uint32_t)seed, key_high = (uint32_t)(seed >> 32);
#ifdef CRUX_ON_HOST
#pragma GCC unroll 10
#endif
    for (int turn = 0; turn < 10; turn++) {
        const uint64_t first = (uint64_t)0xD2511F53U * x.a, second = (uint64_t)0xCD9E8D57U * x.c;
        x.a = (uint32_t)(second >> 32) ^ x.b ^ key_low;
        x.b = (uint32_t)second;
        x.c = (uint32_t)(first >> 32) ^ x.d ^ key_high;
        x.d = (uint32_t)first;
        key_low += 0x9E3779B9U;
        key_high += 0xBB67AE85U;
    }
    return x;
}

/* The midpoint of one of 2^52 (float: 2^23) equal parts of (0, 1). A float is the same draw, to its precision. */
CRUX_INLINE real crux_unit_interval(uint32_t high, uint32_t low) {
    const crux_word fraction = (crux_word)(((uint64_t)high << 32 | low) >> (64 - CRUX_FRACTION_BITS));
    const real half_part = CRUX_R(0.5) / (real)((crux_word)1 << CRUX_FRACTION_BITS);
    return crux_from_word(crux_to_word(1) | fraction) - (1 - half_part);
}

CRUX_INLINE real crux_draw_uniform(uint64_t seed, uint64_t stream, uint64_t index) {
    const struct crux_philox x = crux_philox(seed, stream, index);
    return crux_unit_interval(x.a, x.b);
}

#if CRUX_REAL_BITS == 64
/* Box and Muller's transform. It exists in double only: 23 bits would cut the tails off. */
CRUX_INLINE double crux_draw_normal(uint64_t seed, uint64_t stream, uint64_t index) {
    const struct crux_philox x = crux_philox(seed, stream, index);
    return crux_sqrt(-2 * crux_log(crux_unit_interval(x.a, x.b))) * crux_cospi(2 * crux_unit_interval(x.c, x.d));
}
#endif

#endif
