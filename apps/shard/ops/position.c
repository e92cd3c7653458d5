/* SPDX-License-Identifier: BSD-3-Clause */
/* Encodings of position and time. Their angles are worked out in double. */
#include "apps/shard/ops/map.h"

#include <math.h>
#include <stdlib.h>

/* ---- Rotary embedding ---- */

struct rope {
    int64_t heads, pairs; /* In a run. */
    double theta, sense;
};

/* One of the two members of the pairs of a run, with the channels as two dimensions: heads and pairs. */
static crux_piece members(const struct rope *p, crux_piece piece, int run, int member) {
    const int last = piece.extent.dimensions++ - 1;
    const int64_t stride = piece.stride[last], head = piece.extent.to[last] / p->heads;
    piece.offset += (2 * p->pairs * run + member) * stride;
    piece.extent.to[last] = p->heads;
    piece.stride[last] = head * stride;
    piece.extent.from[last + 1] = 0;
    piece.extent.to[last + 1] = p->pairs;
    piece.stride[last + 1] = 2 * stride;
    return piece;
}

static void turn_run(crux_sequence *sequence, const struct rope *p, int run, const crux_piece *x, const crux_piece *y) {
    crux_map turn = {.input = {members(p, *x, run, 0), members(p, *x, run, 1)},
                     .output = {members(p, *y, run, 0), members(p, *y, run, 1)}};
    turn.box = turn.output[0].extent;
    crux_map table = {.box = {2, {turn.box.from[1 + run], 0}, {turn.box.to[1 + run], p->pairs}}};
    SHARD_PIECE angle = crux_piece_create(sequence, CRUX_FLOAT64, &table.box, crux_order_c(2));
    table.output[0] = angle;
    shard_submit_formula(sequence, "| sense, rate: sense * i0 * exp(rate * i1)",
                         (double[]){p->sense, -log(p->theta) / (double)p->pairs}, &table);
    SHARD_PIECE cosine = crux_piece_create(sequence, CRUX_FLOAT32, &table.box, crux_order_c(2));
    SHARD_PIECE sine = crux_piece_create(sequence, CRUX_FLOAT32, &table.box, crux_order_c(2));
    table = (crux_map){.box = table.box, .input = {angle}, .output = {cosine, sine}};
    shard_submit_formula(sequence, "a: cos(a); sin(a)", NULL, &table);
    const int dimensions = turn.box.dimensions;
    for (int k = 0; k < 2; k++) {
        crux_piece *spread = &turn.input[2 + k];
        *spread = (crux_piece){table.output[k].patch, .extent.dimensions = dimensions};
        for (int d = 0; d < dimensions; d++) spread->extent.to[d] = 1;
        spread->extent.to[1 + run] = table.box.to[0] - table.box.from[0];
        spread->extent.to[dimensions - 1] = spread->stride[1 + run] = p->pairs;
        spread->stride[dimensions - 1] = 1;
    }
    shard_submit_formula(sequence, "u, v, c, s: c * u - s * v; s * u + c * v", NULL, &turn);
}

static crux_tensor *turned(crux_tensor *given, const struct rope *p) {
    const int last = given->form.shape.dimensions - 1;
    SHARD_OWNED x = shard_uncut(given, 1U << last);
    crux_tensor *y = x ? shard_new(x->mesh, CRUX_FLOAT32, &x->form) : NULL;
    if (!y) return NULL;
    int64_t count = 0;
    crux_extent *tile = shard_tiles(x->mesh, &x->form, &(struct shard_tiling){1U << last, .like = x}, &count);
    for (int64_t t = 0; t < count; t++) {
        SHARD_PIECE from = shard_fetch(x->mesh, &x->local, &tile[t], NULL);
        const crux_piece to = shard_add_tile(y, &tile[t]);
        for (int run = 0; run < last - 1; run++) turn_run(crux_mesh_sequence(x->mesh), p, run, &from, &to);
    }
    free(tile);
    return y;
}

static void rope_backward(const struct shard_step *step, crux_tensor *gradient, crux_tensor **input_gradient) {
    struct rope back = *(const struct rope *)step->args;
    back.sense = -1;
    input_gradient[0] = turned(gradient, &back);
}

crux_tensor *crux_tensor_rope(crux_tensor *x, int64_t heads, double theta) {
    if (!x) return NULL;
    const crux_shape *shape = &x->form.shape;
    const int runs = shape->dimensions - 2;
    if (runs < 1 || shape->dimensions == CRUX_MAX_DIMENSIONS)
        return crux_mesh_fail(x->mesh, CRUX_ERR_INPUT,
                              "rope: the input must be [batch, 1 to %d position dimensions, channels], not %s",
                              CRUX_MAX_DIMENSIONS - 3, SHARD_TEXT(shape));
    const int64_t channels = shape->length[runs + 1];
    if (heads < 1 || channels % heads || channels / heads % (2L * runs))
        return crux_mesh_fail(
            x->mesh, CRUX_ERR_INPUT,
            "rope: the channels of %s do not divide into %lld heads, each with %d equal runs of pairs",
            SHARD_TEXT(shape), (long long)heads, runs);
    if (!(theta > 0)) return crux_mesh_fail(x->mesh, CRUX_ERR_INPUT, "rope: theta must be above 0");
    const struct rope p = {heads, channels / heads / (2L * runs), theta, 1};
    return shard_recorded(turned(x, &p), &(struct shard_record){rope_backward, &p, sizeof p, 1, .input = &x});
}

/* ---- Sinusoids ---- */

#define PHASE "| n, rate: first = i1 < n; f = exp(rate * (first ? i1 : i1 - n)); a = t * f; "

struct sinusoid {
    double half, rate;
};

static void sinusoid_backward(const struct shard_step *step, crux_tensor *gradient, crux_tensor **input_gradient) {
    const struct sinusoid *p = step->args;
    SHARD_OWNED sum = shard_map(&(struct shard_map){"t, g " PHASE "sum(g * f * (first ? -sin(a) : cos(a)))",
                                                    {step->saved[0], gradient},
                                                    {p->half, p->rate},
                                                    .folded = {2}});
    input_gradient[0] = shard_squeezed(sum, 2);
}

crux_tensor *crux_tensor_sinusoid(crux_tensor *t, int64_t out, double max_period) {
    if (!t) return NULL;
    if (t->form.shape.dimensions != 1 || out < 2 || out % 2 || !(max_period > 0))
        return crux_mesh_fail(t->mesh, CRUX_ERR_INPUT,
                              "sinusoid: it needs an input [batch], an even `out` and a `max_period` above 0; the "
                              "input is %s, and `out` %lld",
                              SHARD_TEXT(&t->form.shape), (long long)out);
    const struct sinusoid p = {(double)out / 2, -2 * log(max_period) / (double)out};
    SHARD_OWNED wide = shard_map(&(struct shard_map){"t: t", {t}, .gives = SHARD_GIVES_FLOAT64});
    SHARD_OWNED column = shard_unsqueezed(wide, 2);
    if (!column) return NULL;
    struct shard_form form = column->form;
    form.shape.length[1] = out;
    form.order = crux_order_c(2);
    if (!shard_check_shape(t->mesh, "sinusoid", &form.shape)) return NULL;
    crux_tensor *y =
        shard_map(&(struct shard_map){"t " PHASE "first ? cos(a) : sin(a)", {column}, {p.half, p.rate}, .form = &form});
    return shard_recorded(y, &(struct shard_record){sinusoid_backward, &p, sizeof p, 1, &t, .saved = {column}});
}
