/* SPDX-License-Identifier: BSD-3-Clause */
/* A work group convolves a square patch of pixels, with a square of taps at a time. */
#ifndef CRUX_CODELETS_LENS_KERNELS_PATCH_H
#define CRUX_CODELETS_LENS_KERNELS_PATCH_H

#include <crux/device/dialect.h>

enum { PATCH = 32, PATCH_TAPS = 17, PATCH_WINDOW = PATCH + PATCH_TAPS - 1 };

CRUX_INLINE int patches_along(int pixels) { return (pixels + PATCH - 1) / PATCH; }

#endif
