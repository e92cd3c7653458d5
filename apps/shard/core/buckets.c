/* SPDX-License-Identifier: BSD-3-Clause */
/* Summing the gradients of small leaves over the ranks, many in one go and while the walk goes on. They are laid end to
 * end, which makes them one tensor of partial sums to the ranks concerned. For sharded leaves that tensor has the
 * shards of the first rank first, and so on, and each rank gets only its stretch of the sum. Every choice here rests on
 * what all ranks know. */
#include "apps/shard/core/tape.h"
#include "base/size.h"

#include <stdlib.h>

enum { BUCKET_ELEMENTS = 4 * SHARD_SUMMED_ALONE };

/* A dense run of memory seen as a box of a leaf. */
static crux_piece laid_out(const crux_piece *run, const crux_extent *box, const crux_order *order) {
    crux_piece piece = {.patch = run->patch, .extent = *box, .offset = run->offset};
    int64_t stride = 1;
    for (int i = box->dimensions - 1; i >= 0; i--) {
        const int d = (int)order->dimension[i];
        piece.stride[d] = stride;
        stride *= box->to[d] - box->from[d];
    }
    return piece;
}

static int64_t elements_on(const crux_mesh *mesh, const struct shard_bucket *bucket, int rank) {
    int64_t elements = 0;
    for (int64_t i = 0; i < bucket->count; i++) {
        const crux_extent box = shard_box(mesh, &bucket->leaf[i]->form, rank);
        elements += crux_extent_size(&box);
    }
    return elements;
}

static crux_tensor **terms_of(struct shard_node *leaf, bool dealt) { return dealt ? &leaf->undealt : &leaf->gradient; }

/* Adds the stretch that has this rank's terms of the boxes of `rank`, and returns its end. */
static int64_t pack(crux_tensor *flat, int64_t start, const struct shard_bucket *bucket, bool dealt, int rank) {
    crux_mesh *mesh = flat->mesh;
    const crux_extent stretch = {1, {start}, {start + elements_on(mesh, bucket, rank)}};
    if (stretch.to[0] == start) return start;
    crux_piece run = shard_add_tile(flat, &stretch);
    for (int64_t i = 0; i < bucket->count; i++) {
        const struct shard_form *form = &bucket->leaf[i]->form;
        const crux_extent box = shard_box(mesh, form, rank);
        if (crux_extent_size(&box) == 0) continue;
        const crux_mosaic *terms = &(*terms_of(bucket->leaf[i], dealt))->local;
        const crux_piece slot = laid_out(&run, &box, &form->order);
        crux_submit_tensor_copy(mesh->sequence, (int)terms->count, terms->piece, &slot, false);
        run.offset += crux_extent_size(&box);
    }
    return stretch.to[0];
}

/* A tensor whose box on this rank is the sums for its boxes of the leaves. It takes their terms away. */
static crux_tensor *summed(crux_mesh *mesh, const struct shard_bucket *bucket, bool dealt, unsigned axes) {
    const int stretches = dealt ? shard_span(mesh, axes) : 1;
    const int *rank = dealt ? shard_along(mesh, axes) : &mesh->rank;
    struct shard_form form = shard_whole_form(CRUX_SHAPE(0));
    SHARD_OWNED flat = shard_new(mesh, CRUX_FLOAT32, &form);
    int64_t *at = flat && rank ? shard_allocate(mesh, stretches + 1, sizeof *at) : NULL;
    if (!at) return NULL;
    for (int64_t i = 0; i < bucket->count; i++) shard_tighten(*terms_of(bucket->leaf[i], dealt));
    for (int k = 0; k < stretches; k++) at[k + 1] = pack(flat, at[k], bucket, dealt, rank[k]);
    for (int64_t i = 0; i < bucket->count; i++) crux_tensor_destroy(terms_of(bucket->leaf[i], dealt));
    form.shape.length[0] = flat->form.shape.length[0] = at[stretches];
    if (dealt) form.cuts[0] = shard_cuts_at(mesh, stretches, at);
    free(at);
    for (int a = 0; a < CRUX_MAX_AXES; a++) {
        if (!(axes >> a & 1)) continue;
        flat->form.axis[a].as = CRUX_PARTIAL_SUMS;
        if (dealt) form.axis[a].as = CRUX_SHARDS;
    }
    return shard_placed(flat, &form);
}

static void flush(crux_mesh *mesh, struct shard_bucket *bucket, bool dealt, unsigned axes) {
    if (bucket->count == 0) return;
    SHARD_OWNED sum = summed(mesh, bucket, dealt, axes);
    crux_extent range = crux_tensor_box(sum);
    for (int64_t i = 0; i < bucket->count; i++) {
        struct shard_node *leaf = bucket->leaf[i];
        SHARD_OWNED term = sum ? shard_new(mesh, CRUX_FLOAT32, &leaf->form) : NULL;
        const crux_extent box = crux_tensor_box(term);
        range.to[0] = range.from[0] + crux_extent_size(&box);
        if (term && range.to[0] > range.from[0]) {
            const crux_piece run = shard_fetch(mesh, &sum->local, &range, &sum->form.order);
            crux_mosaic_add(mesh->sequence, &term->local, laid_out(&run, &box, &leaf->form.order));
        }
        range.from[0] = range.to[0];
        shard_accumulate(leaf, term);
        shard_node_drop(mesh, leaf);
    }
    bucket->count = bucket->elements = 0;
}

static void put(crux_mesh *mesh, struct shard_buckets *buckets, struct shard_node *leaf, bool dealt, int64_t elements) {
    const unsigned axes = shard_axes_as(&(*terms_of(leaf, dealt))->form, CRUX_PARTIAL_SUMS);
    struct shard_bucket *bucket = dealt ? &buckets->dealt[axes] : &buckets->shared[axes];
    if (!crux_reserve(&bucket->leaf, &bucket->room, bucket->count + 1, sizeof(struct shard_node *))) {
        shard_out_of_memory(mesh);
        return;
    }
    leaf->references++;
    bucket->leaf[bucket->count++] = leaf;
    bucket->elements += elements;
    if (bucket->elements >= BUCKET_ELEMENTS) flush(mesh, bucket, dealt, axes);
}

void shard_buckets_add(crux_mesh *mesh, struct shard_buckets *buckets, struct shard_node *leaf) {
    if (mesh->status != CRUX_OK) {
        crux_tensor_destroy(&leaf->gradient);
        crux_tensor_destroy(&leaf->undealt);
    }
    const int64_t all = shard_size(&leaf->form.shape);
    if (leaf->undealt) put(mesh, buckets, leaf, true, all);
    if (!leaf->gradient) return;
    const int64_t elements = all / shard_span(mesh, shard_axes_as(&leaf->form, CRUX_SHARDS));
    if (shard_span(mesh, shard_axes_as(&leaf->gradient->form, CRUX_PARTIAL_SUMS)) > 1 &&
        elements < SHARD_SUMMED_ALONE && leaf->gradient->type == CRUX_FLOAT32) {
        put(mesh, buckets, leaf, false, elements);
        return;
    }
    crux_tensor *same = shard_settled(leaf->gradient);
    crux_tensor_destroy(&same);
}

void shard_buckets_finish(crux_mesh *mesh, struct shard_buckets *buckets) {
    for (unsigned axes = 0; axes < CRUX_LEN(buckets->shared); axes++) {
        flush(mesh, &buckets->dealt[axes], true, axes);
        flush(mesh, &buckets->shared[axes], false, axes);
        free(buckets->dealt[axes].leaf);
        free(buckets->shared[axes].leaf);
    }
}
