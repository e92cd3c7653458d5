/* SPDX-License-Identifier: BSD-3-Clause */
/* Adding noise to images, on a core. */
#include "codelets/lens/noise/formula.h"

#include "codelets/lens/noise/args.h"

#include <crux/codelet.h>

CRUX_CPU_FUNCTION(lens_noise_cpu) {
    const struct noise_args p = *(const struct noise_args *)task->args;
    const crux_view noise = task->operand[0], images = task->operand[1];
    const double *variance = noise.data, *shot = variance + noise.ld;
    for (int64_t j = 0; j < images.columns; j++) {
        double *image = (double *)images.data + j * images.ld;
        const int64_t first = (p.first + j) * images.rows;
        for (int64_t i = 0; i < images.rows; i++)
            image[i] = noisy_pixel(image[i], variance[i], shot[i], p.seed, p.stream, first + i);
    }
}
