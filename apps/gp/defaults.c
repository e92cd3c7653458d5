/* SPDX-License-Identifier: BSD-3-Clause */
/* The starts of the parameters that were not given, and the references that set every parameter's default bounds.
 * Each is in the units of the data, so a fit does not depend on them. doc/gp-equations.md has the table. */
#include "apps/gp/data.h"

#include <math.h>
#include <string.h>

/* What holds throughout one top-level term. */
struct term {
    const struct gp_data *data;
    const struct gp_target *target;
    int shorter; /* Its lengths start at a tenth of their reference for each of these. */
    int leaves;
    const struct gp_node *leaf[GP_MAX_LEAVES]; /* Those met so far. */
};

static void settle(struct gp_parameter *parameter, double reference, int tenths) {
    parameter->reference = reference;
    if (!parameter->value.given) parameter->value.number = reference / pow(10, tenths);
}

static bool has_role(const struct gp_node *node, enum gp_role role) {
    GP_FOR_CHILDREN(node, child) if (has_role(child, role)) return true;
    for (int a = 0; node->family && a < node->family->keys; a++)
        if (node->family->key[a] == role) return true;
    return false;
}

/* The mean of k(x, x) of `linear`. */
static double linear_size(const struct gp_node *leaf, const struct gp_data *data) {
    double sum = 0;
    for (int k = 0; k < leaf->columns; k++) {
        const int column = leaf->column[k];
        const double spread = data->range[column] > 0 ? data->spread[column] : 0;
        const double shift = data->centre[column] - leaf->offset;
        sum += spread * spread + shift * shift;
    }
    return isnormal(sum) ? sum : 1;
}

static double length_reference(const struct gp_node *leaf, const struct gp_parameter *length,
                               const struct gp_data *data) {
    if (length->column >= 0) return data->spread[length->column] * sqrt(leaf->columns);
    double norm = 0;
    for (int k = 0; k < leaf->columns; k++) norm = hypot(norm, data->spread[leaf->column[k]]);
    return norm;
}

static crux_status settle_period(const struct term *term, const struct gp_node *leaf, struct gp_parameter *period) {
    const struct gp_data *data = term->data;
    if (!period->value.given)
        CRUX_TRY(gp_find_period(data->sharers, data->held, data->x + leaf->column[0], data->columns, term->target->y,
                                &period->value.number));
    period->reference = period->value.number;
    /* A change in the period shifts the phase in proportion to the cycles that the data span. */
    double range = 0;
    for (int k = 0; k < leaf->columns; k++)
        if (period->column < 0 || period->column == leaf->column[k]) range = fmax(range, data->range[leaf->column[k]]);
    period->step = 1 / fmin(1 + 2 * M_PI * range / period->reference, 1e6);
    return CRUX_OK;
}

/* Equal kernels that start equal would stay so: the gradient cannot tell them apart. */
static int earlier_twins(const struct term *term, const struct gp_node *leaf) {
    int twins = 0;
    for (int i = 0; i < term->leaves; i++)
        twins += term->leaf[i]->family == leaf->family && term->leaf[i]->columns == leaf->columns &&
                 !memcmp(term->leaf[i]->column, leaf->column, (size_t)leaf->columns * sizeof(int));
    return twins;
}

static crux_status settle_leaf(struct term *term, const struct gp_node *leaf) {
    const int tenths = term->shorter + earlier_twins(term, leaf);
    term->leaf[term->leaves++] = leaf;
    for (const struct gp_key *key = leaf->key; key < leaf->key + GP_MAX_KEYS; key++)
        for (int i = 0; i < key->count; i++) {
            struct gp_parameter *parameter = &key->parameter[i];
            if (parameter->role == GP_PERIOD)
                CRUX_TRY(settle_period(term, leaf, parameter));
            else if (parameter->role == GP_LENGTH)
                settle(parameter, length_reference(leaf, parameter, term->data), tenths);
            else
                settle(parameter, 1, 0);
        }
    return CRUX_OK;
}

/* `variance` and `tenths` are for the scales of this product. Of several sums in it, the first carries the units. */
static crux_status settle_product(struct term *term, struct gp_node *product, double variance, int tenths) {
    GP_FOR_CHILDREN(product, factor) {
        if (factor->family && factor->family->kind == CRUX_GP_LINEAR) factor->size = linear_size(factor, term->data);
        variance /= factor->size;
    }
    int sums = 0;
    GP_FOR_CHILDREN(product, factor) {
        if (factor->type == GP_NODE_SCALE) settle(factor->key[0].parameter, variance, tenths);
        if (factor->type == GP_NODE_LEAF) CRUX_TRY(settle_leaf(term, factor));
        GP_FOR_CHILDREN(factor, inner) CRUX_TRY(settle_product(term, inner, sums ? 1 : variance, sums ? 0 : tenths));
        sums += factor->type == GP_NODE_SUM;
    }
    return CRUX_OK;
}

crux_status gp_apply_defaults(crux_gp_kernel *kernel, struct gp_parameter *noise, const struct gp_data *data,
                              const struct gp_target *target) {
    int terms = 0, with_length = 0;
    GP_FOR_CHILDREN(kernel->root, product) {
        const bool periodic = has_role(product, GP_PERIOD);
        struct term term = {.data = data, .target = target, .shorter = periodic ? 0 : with_length};
        CRUX_TRY(settle_product(&term, product, target->v, terms++));
        with_length += !periodic && has_role(product, GP_LENGTH);
    }
    settle(noise, target->v, terms);
    return CRUX_OK;
}
