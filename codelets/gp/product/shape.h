/* SPDX-License-Identifier: BSD-3-Clause */
/* How the kernels of `gp_product` share out their work. */
#ifndef CRUX_CODELETS_GP_PRODUCT_SHAPE_H
#define CRUX_CODELETS_GP_PRODUCT_SHAPE_H

enum {
    PRODUCT_NARROW = 4,    /* The columns that a work item sums at a time, ... */
    PRODUCT_WIDE = 20,     /* ... and where there are more, or the program costs more. */
    PRODUCT_STAGED = 64,   /* Rows in local memory, ... */
    PRODUCT_FEATURES = 32, /* ... and the most features that they may have. */
    PRODUCT_DEPTH = 4      /* The stack that is kept in registers. */
};

#endif
