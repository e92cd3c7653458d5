/* SPDX-License-Identifier: BSD-3-Clause */
/* Which lengths a transform may have, and which are fast. */
#include <crux/fft.h>

bool crux_fft_shape_is_valid(crux_fft_shape shape) {
    int64_t room = CRUX_FFT_MOST_VALUES;
    for (int d = 0; d < CRUX_LEN(shape.n); d++) {
        if (shape.n[d] < 0) return false;
        room /= crux_fft_length(shape, d);
    }
    return room > 0;
}

/* The least of unit 2^a 3^b 5^c that reaches `least`. */
static int64_t next_smooth(int64_t least, int64_t unit) {
    int64_t best = INT64_MAX;
    for (int64_t fives = unit; fives < best; fives *= 5)
        for (int64_t threes = fives; threes < best; threes *= 3) {
            int64_t length = threes;
            while (length < least) length *= 2;
            if (length < best) best = length;
        }
    return best;
}

int64_t crux_fft_fast_length(int64_t least) { return least > CRUX_FFT_MOST_VALUES ? least : next_smooth(least, 8); }
