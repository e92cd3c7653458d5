/* SPDX-License-Identifier: BSD-3-Clause */
/* A hash table of entries that embed their own link. All zeros is an empty one. */
#ifndef CRUX_RUNTIME_MAP_H
#define CRUX_RUNTIME_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The first member of whatever is kept. */
struct map_entry {
    struct map_entry *next;
    uint64_t key;
};

struct map {
    struct map_entry **bucket;
    size_t buckets, count;
};

void *map_find(const struct map *map, uint64_t key);
/* Adds a zeroed entry of `size` bytes, for a key that has none. NULL if memory ran out. */
void *map_add(struct map *map, uint64_t key, size_t size);
/* Takes an entry out; the caller then frees it. */
void map_remove(struct map *map, const struct map_entry *entry);
/* Hands every entry to `release`, which frees it, and empties the map. */
void map_clear(struct map *map, void (*release)(void *entry));

#endif
