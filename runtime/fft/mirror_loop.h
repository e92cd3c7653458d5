/* SPDX-License-Identifier: BSD-3-Clause */
/* The loop of mirror.h. It is included once for each `real` and VECTOR_BYTES, with a NAME() and a TARGET to suit. */
#define LANES ((int)(VECTOR_BYTES / sizeof(real)))
typedef real NAME(vector) __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(real)), may_alias));
#define vector NAME(vector)

/* Lane i is lane i ^ flip. The compiler makes it one shuffle. */
TARGET static inline vector NAME(flip)(vector v, int flip) {
    vector flipped;
#pragma GCC unroll 8
    for (int i = 0; i < LANES; i++) flipped[i] = v[i ^ flip];
    return flipped;
}

/* Numbers k to k + LANES / 2 - 1 of one row, and their images in the opposite row, which run backwards. */
TARGET static inline void NAME(many)(int64_t k, int64_t h, real scale, const real *cosines, const real *sines,
                                     const real *row, const real *opposite, real *out, real *opposite_out) {
    vector conjugate;
#pragma GCC unroll 8
    for (int i = 0; i < LANES; i++) conjugate[i] = i % 2 ? -1 : 1;
    const int64_t at = 2 * k, image = 2 * (h - k + 1) - LANES;
    const vector p = *(const vector *)(row + at);
    const vector q = conjugate * NAME(flip)(*(const vector *)(opposite + image), LANES - 2);
    const vector s = scale * (p + q), gap = p - q;
    const vector d = *(const vector *)(cosines + at) * gap + *(const vector *)(sines + at) * NAME(flip)(gap, 1);
    *(vector *)(out + at) = s + d;
    *(vector *)(opposite_out + image) = conjugate * NAME(flip)(s - d, LANES - 2);
}

/* For k0 = 0, where Z(h) is Z(0) and only X has a place for it. The factor in D is -i, or on the way back i. */
TARGET static inline void NAME(ends)(int64_t h, bool backward, const real *row, const real *opposite, real *out,
                                     real *opposite_out) {
    const real *image = backward ? opposite + 2 * h : opposite;
    const real s[] = {row[0] + image[0], row[1] - image[1]}, gap[] = {row[0] - image[0], row[1] + image[1]};
    if (backward) {
        out[0] = s[0] - gap[1];
        out[1] = s[1] + gap[0];
    } else {
        out[0] = (s[0] + gap[1]) / 2;
        out[1] = (s[1] - gap[0]) / 2;
        opposite_out[2 * h] = (s[0] - gap[1]) / 2;
        opposite_out[2 * h + 1] = (-s[1] - gap[0]) / 2;
    }
}

TARGET static void NAME(run)(const struct mirror *mirror, const void *from, void *to) {
    const int64_t h = mirror->half, rows = mirror->rows, step = LANES / 2;
    const bool backward = mirror->backward;
    const int64_t from_pitch = 2 * (backward ? h + 1 : mirror->pitch),
                  to_pitch = 2 * (backward ? mirror->pitch : h + 1);
    const real *cosines = mirror->factors, *sines = cosines + 2 * h, scale = backward ? 1 : (real)0.5;
    for (int64_t j = 0; 2 * j <= rows; j++) {
        const int64_t minus_j = j ? rows - j : 0;
        const real *row = (const real *)from + j * from_pitch, *opposite = (const real *)from + minus_j * from_pitch;
        real *out = (real *)to + j * to_pitch, *opposite_out = (real *)to + minus_j * to_pitch;
        NAME(ends)(h, backward, row, opposite, out, opposite_out);
        NAME(ends)(h, backward, opposite, row, opposite_out, out);
        /* The last vector overlaps the one before. */
        for (int64_t k = 1; k < h - step; k += step)
            NAME(many)(k, h, scale, cosines, sines, row, opposite, out, opposite_out);
        NAME(many)(h - step, h, scale, cosines, sines, row, opposite, out, opposite_out);
    }
}

#undef vector
#undef LANES
#undef real
#undef NAME
