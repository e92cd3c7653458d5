/* SPDX-License-Identifier: BSD-3-Clause */
/* Reduce-scatter and all-gather among any number n of ranks, in log2(n) rounds (Bruck's all-gather, and its adjoint).
 *
 * The ranks stand in a circle. Each answers for the blocks from its own on: all n at first, and after each round of a
 * sum only the nearer half. The terms of the further half go to the rank whose own block starts it. So a rank sends
 * each block but its own once, as it would if it sent to every rank directly. A gather runs the rounds backwards. */
#include "apps/shard/core/private.h"

static int64_t start_of(const struct shard_blocks *blocks, int count, int k) {
    if (blocks->at) return blocks->at[k];
    /* Where blocks outnumber the slices, the empty ones are spread evenly too. */
    const int64_t from = blocks->box.from[blocks->dimension], length = blocks->box.to[blocks->dimension] - from;
    return from + length / count * k + length % count * k / count;
}

/* Of `length` blocks from `first` on, those before the circle closes, or with `wrapped` those after. */
static crux_extent stretch_of(const struct shard_blocks *blocks, int count, int first, int length, bool wrapped) {
    const int end = first + length;
    crux_extent box = blocks->box;
    box.from[blocks->dimension] = start_of(blocks, count, wrapped ? 0 : first);
    box.to[blocks->dimension] =
        start_of(blocks, count, end > count ? (wrapped ? end - count : count) : (wrapped ? 0 : end));
    return box;
}

/* From `before` blocks a rank to half as many, or without `sums` the other way. */
static void take_round(const crux_tensor *x, const struct shard_blocks *blocks, int before, bool sums,
                       crux_mosaic *pieces) {
    const crux_mesh *mesh = x->mesh;
    const int count = shard_span(mesh, blocks->axes), me = shard_index(mesh, blocks->axes, mesh->rank);
    const int moved = before / 2, ahead = (me + before - moved) % count, behind = (me + count - before + moved) % count;
    for (int wrapped = 0; wrapped < 2; wrapped++) {
        const struct shard_trade trade = {.to = shard_member(mesh, blocks->axes, sums ? ahead : behind),
                                          .from = shard_member(mesh, blocks->axes, sums ? behind : ahead),
                                          .sent = stretch_of(blocks, count, sums ? ahead : me, moved, wrapped),
                                          .received = stretch_of(blocks, count, sums ? me : ahead, moved, wrapped),
                                          .sums = sums};
        shard_trade(x, &trade, pieces, pieces);
    }
}

void shard_scatter_sums(const crux_tensor *x, const struct shard_blocks *blocks, crux_mosaic *terms) {
    const int count = shard_span(x->mesh, blocks->axes);
    for (int left = count; left > 1; left -= left / 2) take_round(x, blocks, left, true, terms);
    const crux_extent own = stretch_of(blocks, count, shard_index(x->mesh, blocks->axes, x->mesh->rank), 1, false);
    shard_add_up(x->mesh, x->type, &x->form, &own, terms);
}

static void gather_up_to(const crux_tensor *x, const struct shard_blocks *blocks, int count, crux_mosaic *pieces) {
    if (count == 1) return;
    gather_up_to(x, blocks, count - count / 2, pieces);
    take_round(x, blocks, count, false, pieces);
}

void shard_gather_blocks(const crux_tensor *x, const struct shard_blocks *blocks, crux_mosaic *pieces) {
    gather_up_to(x, blocks, shard_span(x->mesh, blocks->axes), pieces);
}
