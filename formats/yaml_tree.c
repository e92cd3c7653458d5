/* SPDX-License-Identifier: BSD-3-Clause */
/* The nodes of YAML trees. Recursion is bounded by CRUX_YAML_MAX_DEPTH. */
#include "formats/yaml_tree.h"

#include "base/ascii.h"
#include "base/size.h"

#include <stdlib.h>
#include <string.h>

crux_yaml_source *crux_yaml_source_create(const char *name, bool is_file) {
    const size_t size = strlen(name) + 1;
    crux_yaml_source *source = crux_allocate(1, sizeof *source + size);
    if (!source) return NULL;
    source->references = 1;
    source->is_file = is_file;
    memcpy(source->name, name, size);
    return source;
}

void crux_yaml_source_release(crux_yaml_source *source) {
    if (source && --source->references == 0) free(source);
}

crux_yaml *crux_yaml_node(crux_yaml_kind kind, const char *text, crux_yaml_source *source, int line) {
    const size_t size = text ? strlen(text) + 1 : 0;
    crux_yaml *node = crux_allocate(1, sizeof *node + size);
    if (!node) return NULL;
    *node = (crux_yaml){.kind = kind, .line = line, .source = source};
    if (text) node->text = memcpy(node + 1, text, size);
    if (source) source->references++;
    return node;
}

crux_status crux_yaml_create(crux_yaml **root) {
    *root = crux_yaml_node(CRUX_YAML_MAP, NULL, NULL, 0);
    return *root ? CRUX_OK : CRUX_ERR_MEMORY;
}

void crux_yaml_destroy(crux_yaml **root) {
    crux_yaml *node = *root;
    if (!node) return;
    for (int i = 0; i < node->count; i++) crux_yaml_destroy(&node->items[i]);
    crux_yaml_source_release(node->source);
    free(node->items);
    free(node->key);
    free(node);
    *root = NULL;
}

/* The items double whenever their count reaches a power of two. */
static bool make_room(crux_yaml *parent) {
    if (parent->count & (parent->count - 1)) return true;
    int64_t capacity = parent->count;
    return crux_reserve(&parent->items, &capacity, parent->count + 1, sizeof(crux_yaml *));
}

crux_status crux_yaml_put(crux_yaml *parent, int index, const char *key, crux_yaml *child) {
    char *copy = key ? strdup(key) : NULL;
    if (!child || (key && !copy) || (index == parent->count && !make_room(parent))) {
        free(copy);
        crux_yaml_destroy(&child);
        return CRUX_FAIL(CRUX_ERR_MEMORY, "out of memory");
    }
    free(child->key);
    child->key = copy;
    child->parent = parent;
    if (index == parent->count)
        parent->count++;
    else
        crux_yaml_destroy(&parent->items[index]);
    parent->items[index] = child;
    return CRUX_OK;
}

crux_yaml *crux_yaml_detach(crux_yaml *parent, int index) {
    crux_yaml *child = parent->items[index];
    parent->count--;
    for (int i = index; i < parent->count; i++) parent->items[i] = parent->items[i + 1];
    child->parent = NULL;
    return child;
}

crux_status crux_yaml_copy(crux_yaml **copy, const crux_yaml *node) {
    *copy = crux_yaml_node(node->kind, node->text, node->source, node->line);
    if (!*copy) return CRUX_ERR_MEMORY;
    (*copy)->quoted = node->quoted;
    crux_status status = CRUX_OK;
    for (int i = 0; i < node->count && status == CRUX_OK; i++) {
        crux_yaml *item = NULL;
        status = crux_yaml_copy(&item, node->items[i]);
        if (status == CRUX_OK) status = crux_yaml_put(*copy, i, node->items[i]->key, item);
    }
    if (status != CRUX_OK) crux_yaml_destroy(copy);
    return status;
}

int crux_yaml_height(const crux_yaml *node) {
    int below = 0;
    for (int i = 0; i < node->count; i++) {
        const int height = crux_yaml_height(node->items[i]);
        if (height > below) below = height;
    }
    return below + 1;
}

int crux_yaml_index(const crux_yaml *map, const char *key, size_t length) {
    int i = 0;
    while (i < map->count && (strncmp(map->items[i]->key, key, length) != 0 || map->items[i]->key[length])) i++;
    return i;
}

static int list_index(const crux_yaml *list, const char *digits, size_t length) {
    int64_t index = 0;
    for (size_t i = 0; i < length; i++) {
        index = index * 10 + (digits[i] - '0');
        if (!crux_is_digit(digits[i]) || index > list->count) return -1;
    }
    return length > 0 ? (int)index : -1;
}

/* A key that is there already may itself hold dots and brackets. */
static size_t key_length(const crux_yaml *map, const char *path) {
    const size_t shortest = strcspn(path, ".[");
    for (size_t length = shortest;; length += 1 + strcspn(path + length + 1, ".[")) {
        if (crux_yaml_index(map, path, length) < map->count) return length;
        if (!path[length]) return shortest;
    }
}

crux_yaml_step crux_yaml_next_step(const crux_yaml *node, const char *path) {
    crux_yaml_step step = {.key = path, .index = -1};
    const char *end = path[0] == '[' ? strchr(path, ']') : NULL;
    if (end) {
        step.key = path + 1;
        step.length = (size_t)(end++ - step.key);
    } else {
        step.length = node->kind == CRUX_YAML_MAP ? key_length(node, path) : strcspn(path, ".[");
        end = path + step.length;
    }
    if (*end) step.rest = end + (*end == '.');
    if (node->kind == CRUX_YAML_MAP && step.length > 0) step.index = crux_yaml_index(node, step.key, step.length);
    if (node->kind == CRUX_YAML_LIST) step.index = list_index(node, step.key, step.length);
    return step;
}
