/* SPDX-License-Identifier: BSD-3-Clause */
/* YAML files as trees that remember where each value came from, so that every complaint can name its place.
 *
 * Aliases and `<<` are expanded on reading. Every failure here that is not for memory is CRUX_ERR_INPUT. */
#ifndef CRUX_FORMATS_YAML_H
#define CRUX_FORMATS_YAML_H

#include "base/text.h"

#include <stdint.h>

#define CRUX_YAML_MAX_BYTES (64 << 20)
#define CRUX_YAML_MAX_DEPTH 64
#define CRUX_YAML_MAX_NODES 2000000 /**< After aliases are expanded. */

typedef enum crux_yaml_kind { CRUX_YAML_NULL, CRUX_YAML_SCALAR, CRUX_YAML_LIST, CRUX_YAML_MAP } crux_yaml_kind;

/** Read the fields freely; change a tree only through the functions below. */
typedef struct crux_yaml {
    crux_yaml_kind kind;
    bool quoted; /**< A scalar that was written in quotes or as a block. */
    char *text;  /**< Of a scalar; of a null, its spelling. */
    char *key;   /**< Under which its parent holds it, if that is a map. */
    struct crux_yaml *parent;
    struct crux_yaml **items; /**< Of a list or map, in order. */
    int count;
    int line; /**< Of its key if it has one, from 1; 0 if it came from the command line. */
    struct crux_yaml_source *source;
} crux_yaml;

/* ---- Making and changing trees ---- */

/** An empty map, for a run with no file. */
crux_status crux_yaml_create(crux_yaml **root);
/** The file must hold a map, or nothing, which is an empty map. */
crux_status crux_yaml_read(crux_yaml **root, const char *path);
/** The same from memory. `name` stands for the file in messages and for relative paths. */
crux_status crux_yaml_parse(crux_yaml **root, const char *name, const char *bytes, size_t size);
/** A new tree equal to `node` and all below it. */
crux_status crux_yaml_copy(crux_yaml **copy, const crux_yaml *node);
void crux_yaml_destroy(crux_yaml **root);

/** Applies `--set KEY.PATH=VALUE`. Missing maps on the way are made. A list item is named by its index from 0, as
 *  `a.0.b` or `a[0].b`, and the index after the last appends. */
crux_status crux_yaml_set(crux_yaml *root, const char *assignment);
/** Sets `path` to the YAML text `value`, for the command-line option `option` (such as "--noise"), which messages then
 *  give as the place. `option` may be NULL for a value of the program's own. */
crux_status crux_yaml_set_value(crux_yaml *root, const char *path, const char *value, const char *option);
/** The same as if `value` stood on that line of `file`, which is then the place of messages and of relative paths. */
crux_status crux_yaml_set_from(crux_yaml *root, const char *path, const char *value, const char *file, int line);
/** As crux_yaml_set_value(), for a scalar that is taken as it is, whatever signs it holds. */
crux_status crux_yaml_set_text(crux_yaml *root, const char *path, const char *text, const char *option);
/** The same for a list of such scalars. */
crux_status crux_yaml_set_list(crux_yaml *root, const char *path, const char *const *texts, int count,
                               const char *option);
/** Copies the entries of the map `over` into the map `base`. Maps merge; anything else replaces. */
crux_status crux_yaml_merge(crux_yaml *base, const crux_yaml *over);
/** Removes `path` if it is there. */
void crux_yaml_remove(crux_yaml *root, const char *path);

/* ---- Finding values. Each accepts a NULL node. ---- */

/** The value of `key`; NULL if `map` is no map, lacks the key, or has null for it. */
const crux_yaml *crux_yaml_get(const crux_yaml *map, const char *key);
/** The same along a path such as "optimize.steps" or "x.0". */
const crux_yaml *crux_yaml_find(const crux_yaml *node, const char *path);
/** As crux_yaml_get(), but an absent key is an error. */
crux_status crux_yaml_require(const crux_yaml *map, const char *key, const crux_yaml **value);
/** A value seen as a list, in which anything but a list is one item and NULL is none: `x: a` reads as `x: [a]`. */
int crux_yaml_length(const crux_yaml *node);
const crux_yaml *crux_yaml_item(const crux_yaml *node, int index);
/** Whether `node` is the scalar `word`, such as "auto", in any letter case. */
bool crux_yaml_is(const crux_yaml *node, const char *word);
/** The file that gave `node`; NULL if it came from the command line. */
const char *crux_yaml_file(const crux_yaml *node);
/** Appends "model.yaml:12: " or "--set noise: ", or nothing for a node of the program's own. */
void crux_yaml_append_place(crux_text *text, const crux_yaml *node);
/** Appends the node's key path, as --set would name it. */
void crux_yaml_append_path(crux_text *text, const crux_yaml *node);

/* ---- Checked values. A NULL node succeeds and leaves the result as it is, so set the default first. ---- */

/** Checks that `map` is a map that has only `keys`; the message gives the nearest. */
crux_status crux_yaml_check_keys(const crux_yaml *map, const char *const *keys, int count);
/** Any scalar. The text is the tree's. */
crux_status crux_yaml_text(const crux_yaml *node, const char **text);
/** A finite number from `low` to `high`, which may be infinite. */
crux_status crux_yaml_double(const crux_yaml *node, double low, double high, double *value);
crux_status crux_yaml_int64(const crux_yaml *node, int64_t low, int64_t high, int64_t *value);
/** true, yes or on; false, no or off. */
crux_status crux_yaml_bool(const crux_yaml *node, bool *value);
/** The index of the value among `names`, in any letter case. */
crux_status crux_yaml_choice(const crux_yaml *node, const char *const *names, int count, int *index);
/** A file name, made relative to the YAML file that gave it, or left as the command line gave it. Free `*path`. */
crux_status crux_yaml_path(const crux_yaml *node, char **path);

/** Sets the message to "model.yaml:12: " or "--set noise: " and the text; the arguments may include
 *  crux_error_message(). With a NULL node, or one of the program's own, there is no place. */
void crux_yaml_error(const crux_yaml *node, const char *format, ...) CRUX_PRINTF(2, 3);
#define CRUX_YAML_FAIL(node, ...) (crux_yaml_error((node), __VA_ARGS__), CRUX_ERR_INPUT)

/* ---- Writing ---- */

/** Appends a document that reads back as `node`: one key a line, with short lists and maps in brackets. */
void crux_yaml_emit(crux_text *out, const crux_yaml *node);
/** Appends `node` on one line. */
void crux_yaml_emit_flow(crux_text *out, const crux_yaml *node);
/** Appends `text` so that any YAML reader takes it for that text, in brackets or not: quoted where it must be. */
void crux_yaml_emit_text(crux_text *out, const char *text);

#endif
