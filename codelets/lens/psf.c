/* SPDX-License-Identifier: BSD-3-Clause */
/* The PSF as the kernels want it. Convolving s^2 samples a pixel and then binning them would compute s^2 times the
 * numbers that are kept. So the bin is folded into the PSF, which then splits into s^2 small kernels on the pixels'
 * grid, one for each place of a sample in its pixel. */
#include "base/size.h"
#include "codelets/lens/scene.h"

#include <complex.h>
#include <math.h>
#include <stdlib.h>

/* Operations, where a tap on a pixel is one. A core runs taps near its peak, and so does a GPU. */
#define TAP_FLOPS 1.15
#define FFT_FLOPS 3.6       /* For each n log2 n of a transform, with its padding and its product. */
#define FFT_DEVICE_MARGIN 4 /* A device's transforms cost launches, passes over its memory, and a plan to compile. */

static int fineness(const crux_lens_setup *setup, const struct lens_plan *plan) {
    return setup->psf && !setup->coarse ? plan->supersample : 1;
}

/* Beyond the frame's own width there is no light to reach. */
static int reach_of(int64_t side, int fine, int n) {
    const int64_t reach = (side / 2 + fine - 1) / fine;
    return (int)(reach < n ? reach : n - 1);
}

double psf_plan(const crux_lens_setup *setup, struct lens_plan *plan) {
    const int fine = fineness(setup, plan);
    plan->planes = fine * fine;
    plan->reach_x = setup->psf ? reach_of(setup->psf_nx, fine, plan->nx) : 0;
    plan->reach_y = setup->psf ? reach_of(setup->psf_ny, fine, plan->ny) : 0;
    if (plan->reach_y == 0) plan->reach_y = 1; /* The cores' kernel takes three rows at least. */
    /* What wraps round then lands on zeros. */
    plan->fft_nx = (int32_t)crux_fft_fast_length(plan->nx + plan->reach_x);
    plan->fft_ny = (int32_t)crux_fft_fast_length(plan->ny + plan->reach_y);
    const double size = (double)plan->fft_nx * plan->fft_ny;
    const double direct = TAP_FLOPS * plan->planes * (double)lens_taps(plan) * plan->all.pixels;
    const double by_fft = FFT_FLOPS * (plan->planes + 1) * size * log2(size) + 1e4;
    plan->fft_on_cores = by_fft < direct;
    plan->fft_on_devices = FFT_DEVICE_MARGIN * by_fft < direct;
    return fmin(direct, by_fft);
}

static int64_t floor_divide(int64_t a, int64_t b) { return a >= 0 ? a / b : -((b - 1 - a) / b); }

/* The sample at place (a, b) of a pixel gets the light of the one at (a - u, b - v) from element (u, v) of the PSF. */
static void add_element(const struct lens_plan *plan, int fine, int64_t u, int64_t v, double value, double *taps) {
    for (int b = 0; b < fine; b++)
        for (int a = 0; a < fine; a++) {
            const int64_t i = floor_divide(a - u, fine), j = floor_divide(b - v, fine);
            const int64_t plane = (b - v - j * fine) * fine + (a - u - i * fine);
            if (llabs(i) <= plan->reach_x && llabs(j) <= plan->reach_y)
                taps[plane * lens_taps(plan) + (j + plan->reach_y) * (2 * plan->reach_x + 1) + i + plan->reach_x] +=
                    value;
        }
}

static void fill_turns(double complex *turn, int n) {
    for (int k = 0; k < n; k++) turn[k] = cexp(2 * M_PI * I * k / n);
}

static double complex turn_at(const double complex *turn, int64_t k, int n) { return turn[(k % n + n) % n]; }

/* The taps are few, so their transform is summed directly, along x and then along y. */
static void transform_taps(const struct lens_plan *plan, const double *taps, double complex *work, double *spectrum) {
    const int nx = plan->fft_nx, ny = plan->fft_ny, half = nx / 2 + 1, rx = plan->reach_x, ry = plan->reach_y;
    double complex *turn_x = work, *turn_y = turn_x + nx, *row = turn_y + ny;
    fill_turns(turn_x, nx);
    fill_turns(turn_y, ny);
    for (int64_t b = -ry; b <= ry; b++) {
        for (int64_t k = 0; k < half; k++) {
            row[k] = 0;
            for (int a = -rx; a <= rx; a++)
                row[k] += taps[(b + ry) * (2 * rx + 1) + a + rx] * turn_at(turn_x, k * a, nx);
        }
        for (int64_t l = 0; l < ny; l++) {
            const double complex turn = turn_at(turn_y, l * b, ny) / ((double)nx * ny);
            for (int64_t k = 0; k < half; k++) {
                spectrum[2 * (l * half + k)] += creal(row[k] * turn);
                spectrum[2 * (l * half + k) + 1] += cimag(row[k] * turn);
            }
        }
    }
}

crux_status psf_fill(struct draft *draft) {
    const crux_lens_setup *setup = draft->setup;
    const struct lens_plan *plan = &draft->plan;
    const double(*t)[2] = setup->transform;
    const double weight = fabs(t[0][0] * t[1][1] - t[0][1] * t[1][0]) / lens_places(plan);
    double *taps = draft->reals + plan->taps;
    if (!setup->psf) add_element(plan, 1, 0, 0, weight, taps);
    for (int64_t j = 0; setup->psf && j < setup->psf_ny; j++)
        for (int64_t i = 0; i < setup->psf_nx; i++)
            add_element(plan, fineness(setup, plan), i - setup->psf_nx / 2, j - setup->psf_ny / 2,
                        weight * setup->psf[j * setup->psf_nx + i], taps);
    if (!plan->fft_on_cores) return CRUX_OK;
    double complex *work = crux_allocate(2 * (int64_t)plan->fft_nx + plan->fft_ny + 1, sizeof *work);
    if (!work) return CRUX_ERR_MEMORY;
    for (int p = 0; p < plan->planes; p++)
        transform_taps(plan, taps + p * lens_taps(plan), work,
                       draft->reals + plan->spectra + p * lens_spectrum_ld(plan));
    free(work);
    return CRUX_OK;
}
