/* SPDX-License-Identifier: BSD-3-Clause */
/* Taking pending sums, so that every holder gets the same bits. A small box goes by recursive doubling, in which both
 * partners add the same two numbers. A large one is dealt out, summed in parts, and gathered (Rabenseifner's method).
 */
#include "apps/shard/core/private.h"
#include "runtime/doubling.h"

/* Up to here the fewer rounds of doubling outweigh its larger traffic. */
enum { MOST_DOUBLED = 1 << 15 };

typedef void combiner(crux_sequence *, const crux_piece *from, const crux_piece *into);

static void add(crux_sequence *sequence, const crux_piece *from, const crux_piece *into) {
    crux_submit_tensor_copy(sequence, 1, from, into, true);
}

/* The lower rank sends first, so that the two post their messages in the same order. */
static void swap(crux_mesh *mesh, int peer, const crux_piece *sent, const crux_piece *received) {
    if (sent && mesh->rank < peer) crux_piece_send(mesh->sequence, sent, peer);
    if (received) crux_piece_receive(mesh->sequence, received, peer);
    if (sent && mesh->rank > peer) crux_piece_send(mesh->sequence, sent, peer);
}

static crux_mosaic doubled(crux_tensor *x, unsigned axes, combiner *combine) {
    crux_mesh *mesh = x->mesh;
    crux_mosaic result = {0};
    const crux_extent box = crux_tensor_box(x);
    if (crux_extent_size(&box) == 0) return result;
    crux_piece mine = crux_piece_create(mesh->sequence, x->type, &box, x->form.order);
    crux_submit_tensor_copy(mesh->sequence, (int)x->local.count, x->local.piece, &mine, false);
    const int *peer = shard_along(mesh, axes);
    struct doubling_step step[DOUBLING_MAX_STEPS];
    const int steps = doubling_steps(shard_index(mesh, axes, mesh->rank), shard_span(mesh, axes), step);
    for (int i = 0; i < steps; i++) {
        if (!step[i].receives) {
            swap(mesh, peer[step[i].peer], &mine, NULL);
            continue;
        }
        const crux_piece theirs = crux_piece_create(mesh->sequence, x->type, &box, x->form.order);
        swap(mesh, peer[step[i].peer], step[i].sends ? &mine : NULL, &theirs);
        if (!step[i].replaces) combine(mesh->sequence, &mine, &theirs);
        crux_piece_drop(&mine);
        mine = theirs;
    }
    crux_mosaic_add(mesh->sequence, &result, mine);
    return result;
}

/* How the ranks along `axes`, which have terms of one box, share out the summing of it. */
struct dealing {
    const struct shard_form *from, *to;
    unsigned axes;
    unsigned directly; /* The dimensions along which each takes what it is to keep, if that covers the box. */
};

static unsigned direct_dimensions(const struct shard_form *to, unsigned axes) {
    unsigned dimensions = 0;
    for (int a = 0; a < CRUX_MAX_AXES; a++)
        if ((axes >> a & 1) && to->axis[a].as == CRUX_SHARDS) dimensions |= 1U << to->axis[a].dimension;
    return shard_axes_cutting(to, dimensions) == axes ? dimensions : 0;
}

/* The slowest dimension that can be dealt evenly enough, or else the longest. */
static int dimension_to_deal(const crux_extent *box, const crux_order *order, int64_t ranks) {
    int longest = 0;
    for (int i = 0; i < box->dimensions; i++) {
        const int d = (int)order->dimension[i];
        const int64_t length = box->to[d] - box->from[d];
        if (length % ranks == 0 || length >= 8 * ranks) return d;
        if (length > box->to[longest] - box->from[longest]) longest = d;
    }
    return longest;
}

static int64_t clamped(int64_t value, int64_t low, int64_t high) {
    return value < low ? low : value > high ? high : value;
}

static crux_extent dealt_box(const void *data, const crux_mesh *mesh, int rank) {
    const struct dealing *dealing = data;
    const crux_extent all = shard_box(mesh, dealing->from, rank), kept = shard_box(mesh, dealing->to, rank);
    crux_extent box = all;
    for (int d = 0; d < box.dimensions; d++) {
        if (!(dealing->directly >> d & 1)) continue;
        box.from[d] = clamped(kept.from[d], all.from[d], all.to[d]);
        box.to[d] = clamped(kept.to[d], all.from[d], all.to[d]);
    }
    if (dealing->directly) return box;
    const int ranks = shard_span(mesh, dealing->axes), index = shard_index(mesh, dealing->axes, rank);
    const int d = dimension_to_deal(&all, &dealing->from->order, ranks);
    box.from[d] = all.from[d] + shard_share(all.to[d] - all.from[d], ranks, index);
    box.to[d] = all.from[d] + shard_share(all.to[d] - all.from[d], ranks, index + 1);
    return box;
}

crux_mosaic shard_summed(crux_tensor *x, unsigned axes, const struct shard_need *need, const struct shard_form *to) {
    crux_mesh *mesh = x->mesh;
    const unsigned shards = shard_axes_as(&x->form, CRUX_SHARDS);
    const struct dealing dealing = {&x->form, to, axes, direct_dimensions(to, axes)};
    const struct shard_need box = {.box = shard_box_of_form, .data = &x->form};
    if (!dealing.directly && shard_size(&x->form.shape) / shard_span(mesh, shards) <= MOST_DOUBLED) {
        SHARD_MOSAIC sum = doubled(x, axes, add);
        return shard_exchange(x, &(struct shard_exchange){shards, box, *need}, &sum);
    }
    const struct shard_need dealt = {.box = dealt_box, .data = &dealing};
    const crux_extent mine = dealt_box(&dealing, mesh, mesh->rank);
    SHARD_OWNED terms = shard_alias(x);
    if (!terms) return (crux_mosaic){0};
    SHARD_MOSAIC sum = shard_exchange_back(x, &(struct shard_exchange){axes, dealt, box}, &terms->local);
    shard_add_up(mesh, x->type, &x->form, &mine, &sum);
    return shard_exchange(x, &(struct shard_exchange){shards | axes, dealt, *need}, &sum);
}

static crux_tensor *settle(crux_tensor *x, combiner *combine) {
    if (!x) return NULL;
    shard_tighten(x);
    const unsigned axes = shard_axes_as(&x->form, CRUX_PARTIAL_SUMS);
    if (!axes) return crux_tensor_hold(x);
    const struct shard_form settled = shard_form_settled(&x->form);
    if (shard_span(x->mesh, axes) > 1) {
        const struct shard_need need = {.box = shard_box_of_form, .data = &settled};
        const crux_mosaic sum = combine ? doubled(x, axes, combine) : shard_summed(x, axes, &need, &settled);
        crux_mosaic_clear(&x->local);
        crux_mosaic_clear(&x->derived);
        x->local = sum;
        x->derived_key = 0;
    }
    x->form = settled;
    return crux_tensor_hold(x);
}

crux_tensor *shard_settled(crux_tensor *x) { return settle(x, NULL); }
crux_tensor *shard_combined(crux_tensor *x, combiner *combine) { return settle(x, combine); }
