/* SPDX-License-Identifier: BSD-3-Clause */
/* Building YAML trees: private to formats/yaml_*.c. A NULL result means that memory ran out, and the message is set. */
#ifndef CRUX_FORMATS_YAML_TREE_H
#define CRUX_FORMATS_YAML_TREE_H

#include "formats/yaml.h"

/** A file or a command-line option, shared by the nodes that came from it. */
typedef struct crux_yaml_source {
    int64_t references;
    bool is_file;
    char name[];
} crux_yaml_source;

crux_yaml_source *crux_yaml_source_create(const char *name, bool is_file);
void crux_yaml_source_release(crux_yaml_source *source);

/** `text` and `source` may be NULL. */
crux_yaml *crux_yaml_node(crux_yaml_kind kind, const char *text, crux_yaml_source *source, int line);
/** Makes `child` the item at `index` of `parent`, in place of what is there or after the last. `key` is NULL in a list.
 *  It takes `child` even if it fails. */
crux_status crux_yaml_put(crux_yaml *parent, int index, const char *key, crux_yaml *child);
/** Takes the item at `index` out of `parent`, and gives it to the caller. */
crux_yaml *crux_yaml_detach(crux_yaml *parent, int index);
/** The index of `key` in `map`, or its count if there is none. */
int crux_yaml_index(const crux_yaml *map, const char *key, size_t length);
/** The levels that `node` spans: 1 for a scalar. */
int crux_yaml_height(const crux_yaml *node);

/** One step of a key path. */
typedef struct crux_yaml_step {
    const char *key; /**< Not terminated. */
    size_t length;
    int index;        /**< In the node that the step starts from; its count if absent; -1 if it can be no index. */
    const char *rest; /**< NULL after the last step. */
} crux_yaml_step;
crux_yaml_step crux_yaml_next_step(const crux_yaml *node, const char *path);

/** Parses UTF-8 `text` into a node of any kind. */
crux_status crux_yaml_load(crux_yaml **node, crux_yaml_source *source, const char *text);
/** The mend for a syntax error at a line and column, both from 0, or "". `problem` is libyaml's. */
const char *crux_yaml_hint(const char *text, size_t line, size_t column, const char *problem);

#endif
