/* SPDX-License-Identifier: BSD-3-Clause */
/* The Gaussian-process codelets, on single tiles.
 *
 * They read features: for each row of x, its centred and scaled inputs and the sines and cosines of its phases. These
 * are worked out once a row in float64, whatever the precision of the tiles. The program is copied at submission. */
#ifndef CRUX_GP_CODELETS_H
#define CRUX_GP_CODELETS_H

#include <crux/array.h>
#include <crux/gp_program.h>
#include <crux/sequence.h>

CRUX_BEGIN_DECLS

/** The columns of a tile of features. */
CRUX_API int64_t crux_gp_feature_count(const crux_gp_program *program);

/** The features of the rows of `x`, which is float64. */
CRUX_API void crux_submit_gp_features(crux_sequence *sequence, const crux_gp_program *program, crux_tile x,
                                      crux_tile features);

/** k_ij = k(row i of a, row j of b), with `white` as 0. */
CRUX_API void crux_submit_gp_kernel(crux_sequence *sequence, const crux_gp_program *program, crux_tile a, crux_tile b,
                                    crux_tile k);

/** What a row has with itself beyond the kernel. */
typedef struct crux_gp_noise {
    bool white;      /**< Whether `white` counts. */
    double constant; /**< Added for every row. */
    crux_tile rows;  /**< A column with a further variance for each row, or crux_no_tile. */
} crux_gp_noise;

/** A tile on the diagonal: the lower triangle of the rows of `a` with themselves, and zeros above it. */
CRUX_API void crux_submit_gp_kernel_lower(crux_sequence *sequence, const crux_gp_program *program, crux_tile a,
                                          crux_gp_noise noise, crux_tile k);

/** Two columns for each row of `a`: k(x, x) with `white` as 0, and what `white` adds to that. */
CRUX_API void crux_submit_gp_variance(crux_sequence *sequence, const crux_gp_program *program, crux_tile a,
                                      crux_tile out);

/** Adds one tile's part of the log-likelihood's gradient, sum_ij (alpha_i alpha_j - inverse_ij) dA_ij / 2, to `sums`, a
 *  float64 column of crux_gp_slots(). The tile stands for its mirror image too. It lies on the diagonal if `b` and
 *  `alpha_b` are crux_no_tile; then its lower triangle is read. The kernel is recomputed, and no dA is stored. */
CRUX_API void crux_submit_gp_gradient(crux_sequence *sequence, const crux_gp_program *program, crux_tile inverse,
                                      crux_tile a, crux_tile b, crux_tile alpha_a, crux_tile alpha_b, crux_tile sums);

CRUX_END_DECLS
#endif
