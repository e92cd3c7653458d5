/* SPDX-License-Identifier: BSD-3-Clause */
/* Element-wise codelets on single tiles, and the same operations on whole arrays. */
#ifndef CRUX_VECTOR_H
#define CRUX_VECTOR_H

#include <crux/array.h>
#include <crux/sequence.h>

CRUX_BEGIN_DECLS

typedef enum crux_distribution { CRUX_UNIFORM = 0, CRUX_NORMAL } crux_distribution;

/* ---- Tiles of a real type ---- */

CRUX_API void crux_submit_fill(crux_sequence *sequence, double value, crux_tile x);
/** Each element is the draw of <crux/random.h> whose index is the element's place in its whole array, in C order. */
CRUX_API void crux_submit_random(crux_sequence *sequence, crux_distribution distribution, uint64_t seed,
                                 uint64_t stream, crux_tile x);
/** y += alpha x. */
CRUX_API void crux_submit_axpy(crux_sequence *sequence, double alpha, crux_tile x, crux_tile y);
/** y += x: the crux_combine of a sum. */
CRUX_API void crux_submit_add(crux_sequence *sequence, crux_tile x, crux_tile y);
/** out += X^T Y, summed and kept in float64. Meant for a Y of few columns. */
CRUX_API void crux_submit_dots(crux_sequence *sequence, crux_tile x, crux_tile y, crux_tile out);
/** out_j += the product of column j of X with column j of Y, likewise. `out` is one column. */
CRUX_API void crux_submit_column_dots(crux_sequence *sequence, crux_tile x, crux_tile y, crux_tile out);
/** out += the sum of the products of the elements, likewise. `out` is one number. */
CRUX_API void crux_submit_dot(crux_sequence *sequence, crux_tile x, crux_tile y, crux_tile out);
/** Copies the elements at which the two tiles overlap, their arrays being laid over each other. Integers keep their
 *  type; a real type may change. */
CRUX_API void crux_submit_copy(crux_sequence *sequence, crux_tile from, crux_tile to);

/* ---- Whole arrays: collective and asynchronous ---- */

CRUX_API void crux_fill(crux_sequence *sequence, double value, crux_array *x);
CRUX_API void crux_random(crux_sequence *sequence, crux_distribution distribution, uint64_t seed, uint64_t stream,
                          crux_array *x);
/** y += alpha x, for arrays of one layout. */
CRUX_API void crux_axpy(crux_sequence *sequence, double alpha, crux_array *x, crux_array *y);
/** Redistributes: copies an array into one of the same shape and any layout. Into a replicated one, it is the
 *  all-gather. Neither may be partial. Elements for which `from` has no tile are left alone. */
CRUX_API void crux_copy(crux_sequence *sequence, crux_array *from, crux_array *to);
/** Leaves the total of a partial array on each of its ranks. */
CRUX_API void crux_sum_terms(crux_sequence *sequence, crux_array *partial);

/** Collective; waits for the sequence. The sum of the products of the elements of two arrays of one layout. */
CRUX_API crux_status crux_dot(crux_sequence *sequence, crux_array *x, crux_array *y, double *result);

CRUX_END_DECLS
#endif
