/* SPDX-License-Identifier: BSD-3-Clause */
/* YAML files: their encoding, their top level, and the mends for the usual slips in typing them. */
#include "formats/yaml_tree.h"

#include "base/size.h"
#include "formats/input.h"

#include <string.h>

static const char *find_line(const char *text, size_t line) {
    for (; line > 0 && *text; text++) line -= *text == '\n';
    return text;
}

static char character_at(const char *line, size_t column) {
    for (; *line && *line != '\n'; line++)
        if ((*line & 0xC0) != 0x80 && column-- == 0) break;
    return *line;
}

/* Whether the line starts `key:value`. */
static bool lacks_space(const char *line) {
    const size_t key = strcspn(line, ":#\n");
    return line[key] == ':' && !strchr(" \t\n/", line[key + 1]);
}

const char *crux_yaml_hint(const char *text, size_t line, size_t column, const char *problem) {
    const char *start = find_line(text, line);
    const char here = character_at(start, column);
    if (start[strspn(start, " ")] == '\t' || here == '\t') return "; indent with spaces, since YAML allows no tabs";
    const char *above = find_line(text, line > 0 ? line - 1 : 0);
    if (memmem(above, (size_t)(start - above) + strcspn(start, "\n"), "\xC2\xA0", 2))
        return "; this line or the one above has a no-break space, so retype the spaces";
    if (strncmp(start, "```", 3) == 0) return "; delete the lines of ``` round the text";
    if (strstr(problem, "escape") || strstr(problem, "hexdecimal"))
        return "; in double quotes a backslash starts an escape, so use single quotes";
    if (strstr(problem, "end of stream")) return "; this quote is never closed";
    if (strstr(problem, "expected ':'")) return "; write 'key: value', with a space after the colon";
    if (strstr(problem, "expected ','") && (here == '[' || here == '{'))
        return "; inside { } or [ ], quote the value if it holds brackets, commas or ': ', as in \"a[0:50]\"";
    if (strstr(problem, "expected ','")) return "; a comma or the closing bracket is missing";
    if (strstr(problem, "mapping values") && line > 0 && lacks_space(above))
        return "; the line above needs a space after its colon";
    if (strstr(problem, "mapping values")) return "; check the indentation, and quote the value if it holds ': '";
    if (strstr(problem, "expected key") || strstr(problem, "expected '-'"))
        return "; check the indentation, and quote the value if it starts with a bracket or a quote";
    return "; if it is text, quote the value";
}

/* libyaml refuses a tab even where nothing follows but a comment or the end of the line. */
static void blank_idle_tabs(char *line) {
    while (*line) {
        const size_t indent = strspn(line, " \t");
        if (!line[indent] || line[indent] == '\n' || line[indent] == '#') memset(line, ' ', indent);
        line += strcspn(line, "\n");
        line += *line == '\n';
    }
}

static crux_status load_map(crux_yaml **root, crux_yaml_source *source, const char *text) {
    CRUX_TRY(crux_yaml_load(root, source, text));
    if ((*root)->kind == CRUX_YAML_NULL) {
        (*root)->kind = CRUX_YAML_MAP;
        (*root)->text = NULL;
    }
    if ((*root)->kind == CRUX_YAML_MAP) return CRUX_OK;
    crux_yaml_error(*root, "expected lines of 'key: value', with a space after each colon, but found %s",
                    (*root)->kind == CRUX_YAML_LIST ? "a list" : "plain text");
    crux_yaml_destroy(root);
    return CRUX_ERR_INPUT;
}

static crux_status parse_bytes(crux_yaml **root, const char *name, crux_text *bytes) {
    CRUX_TRY(crux_decode_text(name, bytes));
    blank_idle_tabs(bytes->data);
    crux_yaml_source *source = crux_yaml_source_create(name, true);
    if (!source) return CRUX_ERR_MEMORY;
    const crux_status status = load_map(root, source, bytes->data);
    crux_yaml_source_release(source);
    return status;
}

crux_status crux_yaml_read(crux_yaml **root, const char *path) {
    *root = NULL;
    crux_text bytes = {0};
    crux_status status = crux_read_file(path, CRUX_YAML_MAX_BYTES, &bytes);
    if (status == CRUX_OK) status = parse_bytes(root, path, &bytes);
    crux_text_free(&bytes);
    return status == CRUX_ERR_TOO_LARGE ? CRUX_ERR_INPUT : status;
}

crux_status crux_yaml_parse(crux_yaml **root, const char *name, const char *bytes, size_t size) {
    *root = NULL;
    if (size > CRUX_YAML_MAX_BYTES)
        return CRUX_FAIL(CRUX_ERR_INPUT, "%s is larger than %s", name, CRUX_BYTES(CRUX_YAML_MAX_BYTES));
    crux_text copy = {0};
    crux_text_append_bytes(&copy, bytes, size);
    const crux_status status = parse_bytes(root, name, &copy);
    crux_text_free(&copy);
    return status;
}
