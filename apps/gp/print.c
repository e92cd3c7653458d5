/* SPDX-License-Identifier: BSD-3-Clause */
/* From the tree back to an expression. */
#include "apps/gp/kernel.h"

#include "apps/gp/posterior/priors.h"
#include "base/number.h"

#include <string.h>

struct printer {
    crux_text *text;
    const crux_gp_kernel *kernel;
    crux_gp_digits digits;
};

void gp_print_value(crux_text *text, const struct gp_value *value, crux_gp_digits digits) {
    char number[CRUX_NUMBER_SIZE];
    if (digits == CRUX_GP_SHORT) {
        crux_text_append(text, crux_format_digits(number, value->number, 4));
    } else if (value->fixed) {
        crux_text_printf(text, "fixed(%s)", crux_format_double(number, value->number));
    } else if (value->has_prior) {
        gp_print_prior(text, value);
    } else if (value->bounded) {
        crux_text_printf(text, "within(%s, ", crux_format_digits(number, value->number, 17));
        crux_text_printf(text, "%s, ", crux_format_double(number, value->low));
        crux_text_printf(text, "%s)", crux_format_double(number, value->high));
    } else {
        crux_text_append(text, crux_format_digits(number, value->number, 17));
    }
}

static void print_column(crux_text *text, const char *name) {
    const bool quoted = !*name || strpbrk(name, " \t\n\v\f\r,()[]\"");
    crux_text_repeat(text, '"', quoted);
    for (const char *c = name; *c; c++) crux_text_repeat(text, *c, *c == '"' ? 2 : 1);
    crux_text_repeat(text, '"', quoted);
}

static void begin_argument(crux_text *text, int *arguments, const char *key, bool list) {
    crux_text_printf(text, "%s%s=%s", (*arguments)++ ? ", " : "(", key, list ? "[" : "");
}

static void end_item(crux_text *text, int item, int items, bool list) {
    if (list) crux_text_append(text, item + 1 < items ? ", " : "]");
}

static void print_leaf(const struct printer *p, const struct gp_node *leaf) {
    int arguments = 0;
    crux_text_append(p->text, leaf->family->name);
    for (int a = 0; a < leaf->family->keys; a++) {
        const struct gp_key *key = &leaf->key[a];
        begin_argument(p->text, &arguments, gp_roles[leaf->family->key[a]].key, key->list);
        for (int k = 0; k < key->count; k++) {
            gp_print_value(p->text, &key->parameter[k].value, p->digits);
            end_item(p->text, k, key->count, key->list);
        }
    }
    if (leaf->offset != 0) {
        begin_argument(p->text, &arguments, "offset", false);
        crux_text_number(p->text, leaf->offset);
    }
    if (leaf->chosen) {
        begin_argument(p->text, &arguments, "on", leaf->columns > 1);
        for (int k = 0; k < leaf->columns; k++) {
            print_column(p->text, p->kernel->names[leaf->column[k]]);
            end_item(p->text, k, leaf->columns, leaf->columns > 1);
        }
    }
    if (arguments) crux_text_append(p->text, ")");
}

static void print_node(const struct printer *p, const struct gp_node *node) {
    if (node->type == GP_NODE_SCALE) gp_print_value(p->text, &node->key[0].parameter->value, p->digits);
    if (node->type == GP_NODE_LEAF) print_leaf(p, node);
    GP_FOR_CHILDREN(node, child) {
        crux_text_repeat(p->text, '(', child->type == GP_NODE_SUM);
        print_node(p, child);
        crux_text_repeat(p->text, ')', child->type == GP_NODE_SUM);
        if (child->next) crux_text_append(p->text, node->type == GP_NODE_SUM ? " + " : "*");
    }
}

void gp_print_kernel(crux_text *text, const crux_gp_kernel *kernel, crux_gp_digits digits) {
    print_node(&(struct printer){text, kernel, digits}, kernel->root);
}
