/* SPDX-License-Identifier: BSD-3-Clause */
/* Pinning the host's copy of large tiles, so that their transfers to and from a CUDA GPU run beside its kernels. */
#ifndef CRUX_RUNTIME_DEVICE_PINNING_H
#define CRUX_RUNTIME_DEVICE_PINNING_H

#include <starpu.h>
#include <stdbool.h>

/* With a new context, once it knows whether it has CUDA workers. */
void pinning_start(bool cuda_workers);

/* The size of a page if a tile of this size is worth pinning, and else 0. Such a tile must have its pages to itself. */
size_t pinning_page(size_t bytes);

/* starpu_matrix_data_register() for such a tile. */
void pinning_register(starpu_data_handle_t *handle, void *memory, uint32_t rows, uint32_t columns, size_t element_size);
/* Due between the end of its last handle and freeing the memory. Any other address is ignored. */
void pinning_release(void *memory);

/* What is pinned now. */
size_t pinning_bytes(void);

#endif
