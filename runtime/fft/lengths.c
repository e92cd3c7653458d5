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

/* The least 16 x 2^a 3^b 5^c that reaches `least`. */
static int64_t next_smooth(int64_t least) {
    int64_t best = INT64_MAX;
    for (int64_t fives = 16; fives < best; fives *= 5)
        for (int64_t threes = fives; threes < best; threes *= 3) {
            int64_t length = threes;
            while (length < least) length *= 2;
            if (length < best) best = length;
        }
    return best;
}

int64_t crux_fft_fast_length(int64_t least) {
    /* FFTW's vectors need a multiple of 8, and cuFFT and VkFFT want no factor above 7. Of those lengths, these are the
     * ones whose square image FFTW was measured to transform clearly faster than any longer one's. */
    static const int16_t measured[] = {1,   2,   4,   8,   16,  24,  32,  40,  48,  56,  64,  72,
                                       80,  96,  112, 120, 128, 144, 160, 168, 192, 200, 216, 240,
                                       256, 288, 320, 384, 400, 432, 480, 512, 576, 640};
    for (int i = 0; i < CRUX_LEN(measured); i++)
        if (measured[i] >= least) return measured[i];
    return least > CRUX_FFT_MOST_VALUES ? least : next_smooth(least);
}
