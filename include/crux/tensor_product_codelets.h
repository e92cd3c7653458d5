/* SPDX-License-Identifier: BSD-3-Clause */
/* The product of two pieces, in Einstein's notation. */
#ifndef CRUX_TENSOR_PRODUCT_CODELETS_H
#define CRUX_TENSOR_PRODUCT_CODELETS_H

#include <crux/patch.h>

CRUX_BEGIN_DECLS

/** A float32 piece with any strides, and a character for each of its dimensions, none of them twice. Dimensions with
 *  the same character have the same length, and meet from their first elements on. */
typedef struct crux_indexed {
    const crux_piece *piece;
    const char *letters;
} crux_indexed;

/** c = a b + bias, summed over the letters that `c` lacks; with `adds`, c += that. `bias` may have no piece, and has
 *  only letters of `c`. No element of `c` may be named twice, or be read. */
CRUX_API void crux_submit_tensor_product(crux_sequence *sequence, crux_indexed a, crux_indexed b, crux_indexed bias,
                                         crux_indexed c, bool adds);

CRUX_END_DECLS
#endif
