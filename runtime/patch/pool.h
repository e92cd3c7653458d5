/* SPDX-License-Identifier: BSD-3-Clause */
/* The host's memory for patches: it is used again and again, so that steady work takes no page fault. One thread calls
 * it. */
#ifndef CRUX_RUNTIME_PATCH_POOL_H
#define CRUX_RUNTIME_PATCH_POOL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { POOL_CLASSES_TO_DOUBLE = 8, POOL_CLASSES = 64 * POOL_CLASSES_TO_DOUBLE };

struct block {
    char *memory;
    size_t size;
    bool is_free;
    struct block *below, *above; /* Its neighbours in memory. */
    struct block *newer, *older; /* Among the free ones of its class. */
};

/* It starts as zeros. */
struct pool {
    struct block *newest[POOL_CLASSES];
    uint64_t stocked[POOL_CLASSES / 64]; /* A bit for each class that has a free block. */
    struct arena *arenas;
    size_t dealt; /* The memory that has ever been handed out, and so may be resident. */
};

/* From memory that has been used before, or from fresh memory. NULL if there is none. */
struct block *pool_reuse(struct pool *pool, size_t bytes);
struct block *pool_grow(struct pool *pool, size_t bytes);
void pool_give_back(struct pool *pool, struct block *block);
void pool_clear(struct pool *pool);

#endif
