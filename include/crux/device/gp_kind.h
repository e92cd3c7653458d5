/* SPDX-License-Identifier: BSD-3-Clause */
/* The operations of a covariance program, for the host and the kernels alike. */
#ifndef CRUX_DEVICE_GP_KIND_H
#define CRUX_DEVICE_GP_KIND_H

#define CRUX_GP_MAX_OPS 64

typedef enum crux_gp_kind {
    CRUX_GP_CONSTANT,
    CRUX_GP_WHITE,
    CRUX_GP_RBF,
    CRUX_GP_MATERN12,
    CRUX_GP_MATERN32,
    CRUX_GP_MATERN52,
    CRUX_GP_RQ,
    CRUX_GP_PERIODIC,
    CRUX_GP_LINEAR,
    CRUX_GP_SUM,
    CRUX_GP_PRODUCT
} crux_gp_kind;

#endif
