/* SPDX-License-Identifier: BSD-3-Clause */
/* What the submissions of the two transforms share. */
#ifndef CRUX_CODELETS_FFT_TRANSFORM_H
#define CRUX_CODELETS_FFT_TRANSFORM_H

#include <crux/fft.h>
#include <math.h>

static inline bool fft_require(crux_sequence *sequence, const crux_codelet *codelet, crux_fft_shape shape,
                               crux_tile values, crux_tile spectrum) {
    const crux_type type = crux_tile_type(values);
    const int64_t columns = crux_tile_columns(values);
    return crux_require(
        sequence, codelet,
        crux_fft_shape_is_valid(shape) && crux_tile_is_real(values) &&
            crux_tile_is(values, type, crux_fft_value_rows(shape), columns) &&
            crux_tile_is(spectrum, type, crux_fft_spectrum_rows(shape), columns),
        "the values and the spectrum must be of one real type, with the shape's rows and as many columns");
}

/* The usual count: 2.5 n log2 n a transform. */
static inline double fft_flops(crux_tile values) {
    const double n = (double)crux_tile_rows(values);
    return 2.5 * n * log2(n) * (double)crux_tile_columns(values);
}

#endif
