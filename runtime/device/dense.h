/* SPDX-License-Identifier: BSD-3-Clause */
/* What dense.c and its kernels agree on. */
#ifndef CRUX_RUNTIME_DEVICE_DENSE_H
#define CRUX_RUNTIME_DEVICE_DENSE_H

/* The largest triangle that one kernel takes, in local memory. */
#define DENSE_LEAF 32

#endif
