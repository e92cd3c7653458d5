/* SPDX-License-Identifier: BSD-3-Clause */
/* A row that farthest-point sampling has picked, as a column of doubles. Zeros are no pick. */
#ifndef CRUX_DEVICE_GP_PICK_H
#define CRUX_DEVICE_GP_PICK_H

enum {
    CRUX_GP_PICK_ROW,   /**< In its whole array, counted from 1. */
    CRUX_GP_PICK_MERIT, /**< Its squared distance from the picks before; minus that, if it is the nearest. */
    CRUX_GP_PICK_X      /**< Its first value; the others follow. */
};

#endif
