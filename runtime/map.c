/* SPDX-License-Identifier: BSD-3-Clause */
/* Chained hashing, doubled whenever there are as many entries as buckets. */
#include "runtime/map.h"

#include <stdlib.h>

static struct map_entry **bucket_of(const struct map *map, uint64_t key) {
    return &map->bucket[(key * 0x9E3779B97F4A7C15U >> 32) & (map->buckets - 1)];
}

static void link_entry(struct map *map, struct map_entry *entry) {
    struct map_entry **bucket = bucket_of(map, entry->key);
    entry->next = *bucket;
    *bucket = entry;
}

static bool grow(struct map *map) {
    struct map larger = {.buckets = map->buckets ? 2 * map->buckets : 16, .count = map->count};
    larger.bucket = calloc(larger.buckets, sizeof(struct map_entry *));
    if (!larger.bucket) return false;
    for (size_t i = 0; i < map->buckets; i++)
        for (struct map_entry *entry = map->bucket[i], *next; entry; entry = next) {
            next = entry->next;
            link_entry(&larger, entry);
        }
    free(map->bucket);
    *map = larger;
    return true;
}

void *map_find(const struct map *map, uint64_t key) {
    struct map_entry *entry = map->count ? *bucket_of(map, key) : NULL;
    while (entry && entry->key != key) entry = entry->next;
    return entry;
}

void *map_add(struct map *map, uint64_t key, size_t size) {
    if (map->count == map->buckets && !grow(map)) return NULL;
    struct map_entry *entry = calloc(1, size);
    if (!entry) return NULL;
    entry->key = key;
    link_entry(map, entry);
    map->count++;
    return entry;
}

void map_remove(struct map *map, const struct map_entry *entry) {
    struct map_entry **link = bucket_of(map, entry->key);
    while (*link != entry) link = &(*link)->next;
    *link = entry->next;
    map->count--;
}

void map_clear(struct map *map, void (*release)(void *entry)) {
    for (size_t i = 0; i < map->buckets; i++)
        for (struct map_entry *entry = map->bucket[i], *next; entry; entry = next) {
            next = entry->next;
            release(entry);
        }
    free(map->bucket);
    *map = (struct map){0};
}
