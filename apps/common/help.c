/* SPDX-License-Identifier: BSD-3-Clause */
/* The text of --help, from the tables of verbs and options. */
#include "apps/common/state.h"

#include <string.h>

enum { WIDTH = 100, HELP_COLUMN = 30 };

/* Breaks `words` at spaces, from the column `indent`, where the text stands. Its own newlines are kept. */
static void wrap(crux_text *text, const char *words, size_t indent) {
    for (size_t column = indent; *words;) {
        const size_t spaces = strspn(words, " "), length = strcspn(words + spaces, " \n");
        const bool full = column > indent && column + spaces + length > WIDTH;
        if (*words == '\n' || full) {
            crux_text_append(text, "\n");
            words += full ? spaces : 1;
            if (*words) crux_text_repeat(text, ' ', indent);
            column = indent;
            continue;
        }
        crux_text_append_bytes(text, words, spaces + length);
        column += spaces + length;
        words += spaces + length;
    }
    crux_text_append(text, "\n");
}

static void write_flag(crux_text *text, const crux_flag *flag, const char *help) {
    const size_t start = text->length;
    if (flag->letter) crux_text_printf(text, "  -%c,", flag->letter);
    crux_text_printf(text, "%s --%s%s%s", flag->letter ? "" : " ", flag->name, flag->value ? " " : "",
                     flag->value ? flag->value : "");
    const size_t used = text->length - start;
    if (used + 2 > HELP_COLUMN) crux_text_append(text, "\n");
    crux_text_repeat(text, ' ', used + 2 > HELP_COLUMN ? HELP_COLUMN : HELP_COLUMN - used);
    wrap(text, help ? help : "", HELP_COLUMN);
}

static void write_flags(crux_text *text, const crux_verb *verb) {
    const crux_flag *flags[CRUX_MAX_FLAGS];
    int own;
    const int count = crux_list_flags(verb, flags, &own);
    for (int i = 0; i < count; i++) {
        if (i == 0 || i == own) crux_text_append(text, i < own ? "\nOptions:\n" : "\nCommon options:\n");
        const bool output = verb && i >= own && strcmp(flags[i]->name, "output") == 0;
        write_flag(text, flags[i], output ? verb->output : flags[i]->help);
    }
}

static void write_examples(crux_text *text, const char *examples) {
    if (!examples) return;
    crux_text_append(text, strchr(examples, '\n') ? "\nExamples:\n" : "\nExample:\n");
    while (*examples) {
        const size_t length = strcspn(examples, "\n");
        crux_text_printf(text, "  %.*s\n", (int)length, examples);
        examples += length + (examples[length] == '\n');
    }
}

static void write_program_help(crux_text *text, const crux_app *app) {
    crux_text_printf(text, "Usage: %s VERB [FILES] [OPTIONS]\n", app->name);
    wrap(text, app->summary, 0);
    size_t widest = 0;
    for (const crux_verb *const *verb = app->verbs; *verb; verb++)
        if (strlen((*verb)->name) > widest) widest = strlen((*verb)->name);
    crux_text_append(text, "\nVerbs:\n");
    for (const crux_verb *const *verb = app->verbs; *verb; verb++) {
        crux_text_printf(text, "  %-*s  ", (int)widest, (*verb)->name);
        wrap(text, (*verb)->summary, widest + 4);
    }
    write_flags(text, NULL);
    write_examples(text, app->examples);
    crux_text_printf(text, "\n'%s VERB --help' has the options of a verb. Every command also runs under mpirun.\n",
                     app->name);
}

void crux_write_help(crux_text *text, const crux_app *app, const crux_verb *verb) {
    if (!verb) {
        write_program_help(text, app);
        return;
    }
    crux_text_printf(text, "Usage: %s", app->name);
    if (verb->name) crux_text_printf(text, " %s", verb->name);
    if (verb->files && *verb->files) crux_text_printf(text, " %s", verb->files);
    crux_text_append(text, " [OPTIONS]\n");
    wrap(text, verb->summary, 0);
    if (verb->description) {
        crux_text_append(text, "\n");
        wrap(text, verb->description, 0);
    }
    write_flags(text, verb);
    write_examples(text, verb->examples);
}
