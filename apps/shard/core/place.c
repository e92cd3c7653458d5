/* SPDX-License-Identifier: BSD-3-Clause */
/* Halos and redistribution: each rank names the box that it needs, and gets it from the ranks that hold it. */
#include "apps/shard/core/private.h"

#include <stdlib.h>
#include <string.h>

typedef void mover(crux_sequence *, crux_copier *, const crux_traffic *, crux_mosaic *, crux_mosaic *);

static crux_mosaic move(mover *how, const crux_tensor *x, const struct shard_exchange *exchange, crux_mosaic *pieces) {
    crux_mesh *mesh = x->mesh;
    crux_mosaic moved = {0};
    crux_traffic traffic = {.type = x->type,
                            .dimensions = x->form.shape.dimensions,
                            .constant = exchange->needed.constant,
                            .order = x->form.order,
                            .peers = shard_span(mesh, exchange->axes),
                            .rank = shard_along(mesh, exchange->axes)};
    crux_extent *box = shard_allocate(mesh, traffic.peers, 2 * sizeof *box);
    if (!box) return moved;
    memcpy(traffic.shape, x->form.shape.length, sizeof traffic.shape);
    memcpy(traffic.border, exchange->needed.border, sizeof traffic.border);
    for (int i = 0; i < traffic.peers; i++) {
        box[i] = exchange->held.box(exchange->held.data, mesh, traffic.rank[i]);
        box[traffic.peers + i] = exchange->needed.box(exchange->needed.data, mesh, traffic.rank[i]);
    }
    traffic.held = box;
    traffic.needed = box + traffic.peers;
    how(mesh->sequence, crux_submit_tensor_copy, &traffic, pieces, &moved);
    free(box);
    return moved;
}

crux_mosaic shard_exchange(const crux_tensor *x, const struct shard_exchange *exchange, crux_mosaic *held) {
    return move(crux_mosaic_reach, x, exchange, held);
}

crux_mosaic shard_exchange_back(const crux_tensor *x, const struct shard_exchange *exchange, crux_mosaic *terms) {
    return move(crux_mosaic_return, x, exchange, terms);
}

/* ---- Halos ---- */

/* The ranks along the axes that cut a tensor hold all of it between them. */
static struct shard_exchange among_shards(const struct shard_form *form, const struct shard_need *need) {
    return (struct shard_exchange){shard_axes_as(form, CRUX_SHARDS), {.box = shard_box_of_form, .data = form}, *need};
}

crux_mosaic shard_reach(crux_tensor *x, const struct shard_need *need) {
    if (!x) return (crux_mosaic){0};
    const struct shard_exchange exchange = among_shards(&x->form, need);
    return shard_exchange(x, &exchange, &x->local);
}

crux_tensor *shard_return_loose(crux_mesh *mesh, const struct shard_form *form, const struct shard_need *need,
                                crux_mosaic *terms) {
    const struct shard_exchange exchange = among_shards(form, need);
    const crux_tensor like = {.mesh = mesh, .form = *form, .type = CRUX_FLOAT32};
    crux_mosaic arrived = shard_exchange_back(&like, &exchange, terms);
    crux_mosaic_clear(terms);
    return shard_loose(mesh, CRUX_FLOAT32, form, &arrived);
}

crux_tensor *shard_return(crux_mesh *mesh, const struct shard_form *form, const struct shard_need *need,
                          crux_mosaic *terms) {
    crux_tensor *y = shard_return_loose(mesh, form, need, terms);
    shard_tighten(y);
    return y;
}

/* ---- Redistribution ---- */

struct terms {
    const struct shard_form *form;
    unsigned fresh; /* The axes that held no partial sums before. The first rank along them takes the value. */
};

static crux_extent box_of_term(const void *data, const crux_mesh *mesh, int rank) {
    const struct terms *terms = data;
    crux_extent box = shard_box(mesh, terms->form, rank);
    if (box.dimensions > 0 && shard_index(mesh, terms->fresh, rank) > 0) box.to[0] = box.from[0];
    return box;
}

crux_tensor *shard_placed(crux_tensor *x, const struct shard_form *to) {
    if (!x) return NULL;
    crux_mesh *mesh = x->mesh;
    if (!shard_same_shape(&x->form.shape, &to->shape))
        return crux_mesh_fail(mesh, CRUX_ERR_INPUT, "a tensor of the shape %s cannot be placed as one of %s",
                              SHARD_TEXT(&x->form.shape), SHARD_TEXT(&to->shape));
    shard_tighten(x);
    const unsigned partial = shard_axes_as(&x->form, CRUX_PARTIAL_SUMS), kept = shard_axes_as(to, CRUX_PARTIAL_SUMS);
    const struct shard_form settled = shard_form_settled(&x->form);
    if (shard_same_placement(mesh, &x->form, to)) return crux_tensor_hold(x);
    if (shard_same_placement(mesh, &settled, to)) return shard_settled(x);

    struct shard_form form = *to;
    form.order = x->form.order;
    form.domain |= x->form.domain;
    const struct terms terms = {&form, kept & ~partial};
    SHARD_MOSAIC pieces =
        shard_span(mesh, partial & ~kept) > 1
            ? shard_summed(x, partial & ~kept, &(struct shard_need){.box = box_of_term, .data = &terms}, &form)
            : shard_reach(x, &(struct shard_need){.box = box_of_term, .data = &terms});
    if (shard_index(mesh, terms.fresh, mesh->rank) > 0) return shard_constant(mesh, x->type, &form, 0);
    crux_tensor *y = shard_new(mesh, x->type, &form);
    if (y) shard_append(mesh, &y->local, &pieces);
    return y;
}

/* The longest of the domain's dimensions, or else of the others; -1 if none is worth cutting. */
static int dimension_to_cut(const struct shard_form *form, unsigned allowed) {
    const unsigned choices[] = {allowed & form->domain, allowed};
    for (int i = 0; i < CRUX_LEN(choices); i++) {
        int chosen = -1;
        for (int d = 0; d < form->shape.dimensions; d++)
            if ((choices[i] >> d & 1) && form->shape.length[d] > (chosen < 0 ? 1 : form->shape.length[chosen]))
                chosen = d;
        if (chosen >= 0) return chosen;
    }
    return -1;
}

crux_tensor *shard_uncut(crux_tensor *x, unsigned dimensions) {
    if (!x) return NULL;
    struct shard_form form = shard_form_settled(&x->form);
    const int to = dimension_to_cut(&form, ~dimensions);
    for (int d = 0; d < form.shape.dimensions; d++) {
        if (!(dimensions >> d & 1)) continue;
        if (to < 0)
            shard_form_uncut(&form, d);
        else
            shard_form_move(x->mesh, &form, d, to);
    }
    return shard_placed(x, &form);
}

crux_tensor *shard_gathered(crux_tensor *x) {
    if (!x) return NULL;
    if (shard_span(x->mesh, shard_axes_as(&x->form, CRUX_SHARDS)) > 1)
        shard_note_gather(x->mesh, shard_size(&x->form.shape) * (int64_t)crux_type_size(x->type));
    const struct shard_form whole = shard_whole_form(&x->form.shape);
    return shard_placed(x, &whole);
}

/* The tape itself takes a gradient to the placement of the input. */
static void pass_back(const struct shard_step *step, crux_tensor *gradient, crux_tensor **input_gradient) {
    (void)step;
    input_gradient[0] = crux_tensor_hold(gradient);
}

crux_tensor *shard_redistributed(crux_tensor *x, const struct shard_form *form) {
    crux_tensor *y = shard_placed(x, form);
    if (y && y == x && x->mesh->status == CRUX_OK) return y;
    return shard_recorded(y, &(struct shard_record){pass_back, .inputs = 1, .input = &x, .takes_partial = true});
}

crux_tensor *crux_tensor_redistribute(crux_tensor *x, const crux_placement *placement) {
    struct shard_form form;
    return x && shard_form_of(x->mesh, &x->form.shape, placement, &form) ? shard_redistributed(x, &form) : NULL;
}

crux_tensor *crux_tensor_lend(crux_tensor *x, const crux_placement *placement) {
    struct shard_form form;
    if (!x || !shard_form_of(x->mesh, &x->form.shape, placement, &form)) return NULL;
    SHARD_OWNED placed = shard_placed(x, &form);
    crux_tensor *y = shard_recorded(shard_alias(placed),
                                    &(struct shard_record){pass_back, .inputs = 1, .input = &x, .takes_partial = true});
    if (!y) return NULL;
    y->form.domain = form.domain;
    y->private->lender = crux_tensor_hold(x);
    return y;
}
