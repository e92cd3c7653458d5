/* SPDX-License-Identifier: BSD-3-Clause */
/* Gathering gradients. Terms are only listed as they come, and partial sums stay partial: a tensor that is used many
 * times pays for one pass and one sum over ranks, and small leaves share even that. */
#include "apps/shard/core/tape.h"
#include "base/size.h"

#include <stdlib.h>

enum {
    MOST_LAYERS = 2, /* Terms are added up early once they hold more than so many times the box. */
    BUCKET_ELEMENTS = 1 << 20,
    SUMMED_ALONE = BUCKET_ELEMENTS / 4
};

/* ---- Terms ---- */

/* Whole copies become partial sums by being zero on all ranks but the first. */
static void make_partial(crux_tensor *loose, unsigned axes) {
    const unsigned fresh = axes & ~shard_axes_as(&loose->form, CRUX_PARTIAL_SUMS);
    if (shard_index(loose->mesh, fresh, loose->mesh->rank) > 0) crux_mosaic_clear(&loose->local);
    for (int a = 0; a < CRUX_MAX_AXES; a++)
        if (fresh >> a & 1) loose->form.axis[a].as = CRUX_PARTIAL_SUMS;
}

/* A loose tensor of its own, placed as the node's gradient may be. */
static crux_tensor *as_terms(const struct shard_node *node, crux_tensor *term) {
    struct shard_form form = node->form;
    for (int a = 0; a < CRUX_MAX_AXES; a++)
        if (form.axis[a].as == CRUX_WHOLE_COPIES && term->form.axis[a].as == CRUX_PARTIAL_SUMS)
            form.axis[a].as = CRUX_PARTIAL_SUMS;
    SHARD_OWNED placed =
        shard_same_placement(term->mesh, &term->form, &form) ? crux_tensor_hold(term) : shard_placed(term, &form);
    crux_tensor *terms = shard_alias(placed);
    if (!terms) return NULL;
    crux_mosaic_clear(&terms->derived);
    terms->derived_key = 0;
    terms->form.domain = form.domain;
    return terms;
}

static int64_t elements_in(const crux_mosaic *mosaic) {
    int64_t elements = 0;
    for (int64_t i = 0; i < mosaic->count; i++) elements += crux_extent_size(&mosaic->piece[i].extent);
    return elements;
}

void shard_accumulate(struct shard_node *node, crux_tensor *term) {
    if (!term || term->mesh->status != CRUX_OK || node->state == SHARD_FORGOTTEN) return;
    SHARD_OWNED terms = as_terms(node, term);
    crux_tensor *sum = node->gradient;
    if (!sum) node->gradient = shard_take(&terms);
    if (!sum || !terms) return;
    const unsigned axes = shard_axes_as(&sum->form, CRUX_PARTIAL_SUMS) | shard_axes_as(&terms->form, CRUX_PARTIAL_SUMS);
    make_partial(sum, axes);
    make_partial(terms, axes);
    shard_append(sum->mesh, &sum->local, &terms->local);
    sum->private->loose = true;
    const crux_extent box = crux_tensor_box(sum);
    if (elements_in(&sum->local) > MOST_LAYERS * crux_extent_size(&box)) shard_tighten(sum);
}

/* ---- Buckets ---- */

/* A dense run of memory seen as the box of a leaf. */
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

/* The ranks along the axes have the same boxes, so to them the bucket is one tensor of partial sums. */
static crux_tensor *packed(crux_mesh *mesh, const struct shard_bucket *bucket, unsigned axes) {
    crux_shape shape = {1, {0}};
    for (int64_t i = 0; i < bucket->count; i++) {
        shard_tighten(bucket->leaf[i]->gradient);
        const crux_extent box = crux_tensor_box(bucket->leaf[i]->gradient);
        shape.length[0] += crux_extent_size(&box);
    }
    const struct shard_form form = shard_whole_form(&shape);
    crux_tensor *flat = shard_new(mesh, CRUX_FLOAT32, &form);
    if (!flat) return NULL;
    make_partial(flat, axes);
    if (shape.length[0] == 0) return flat;
    const crux_extent all = shard_whole_box(&shape);
    crux_piece run = shard_add_tile(flat, &all);
    for (int64_t i = 0; i < bucket->count; i++) {
        crux_tensor *gradient = bucket->leaf[i]->gradient;
        const crux_extent box = crux_tensor_box(gradient);
        if (crux_extent_size(&box) == 0) continue;
        const crux_piece slot = laid_out(&run, &box, &bucket->leaf[i]->form.order);
        crux_submit_tensor_copy(mesh->sequence, (int)gradient->local.count, gradient->local.piece, &slot, false);
        crux_mosaic_clear(&gradient->local);
        run.offset += crux_extent_size(&box);
    }
    return flat;
}

static void flush(crux_mesh *mesh, struct shard_bucket *bucket, unsigned axes) {
    if (bucket->count == 0) return;
    SHARD_OWNED flat = packed(mesh, bucket, axes);
    SHARD_OWNED sum = shard_settled(flat);
    crux_extent range = {.dimensions = 1};
    for (int64_t i = 0; i < bucket->count; i++) {
        struct shard_node *leaf = bucket->leaf[i];
        const crux_extent box = crux_tensor_box(leaf->gradient);
        range.from[0] = range.to[0];
        range.to[0] += crux_extent_size(&box);
        leaf->gradient->form.order = leaf->form.order;
        for (int a = 0; a < CRUX_MAX_AXES; a++)
            if (axes >> a & 1) leaf->gradient->form.axis[a].as = CRUX_WHOLE_COPIES;
        if (sum && range.to[0] > range.from[0]) {
            const crux_piece run = shard_fetch(mesh, &sum->local, &range, &sum->form.order);
            crux_mosaic_add(mesh->sequence, &leaf->gradient->local, laid_out(&run, &box, &leaf->form.order));
        }
        shard_node_drop(mesh, leaf);
    }
    bucket->count = bucket->elements = 0;
}

/* Every choice here rests on what all ranks know. */
void shard_buckets_add(crux_mesh *mesh, struct shard_buckets *buckets, struct shard_node *leaf) {
    if (mesh->status != CRUX_OK) crux_tensor_destroy(&leaf->gradient);
    if (!leaf->gradient) return;
    shard_tighten(leaf->gradient);
    const unsigned axes = shard_axes_as(&leaf->gradient->form, CRUX_PARTIAL_SUMS);
    const int64_t elements = shard_size(&leaf->form.shape) / shard_span(mesh, shard_axes_as(&leaf->form, CRUX_SHARDS));
    if (shard_span(mesh, axes) == 1 || elements >= SUMMED_ALONE || leaf->gradient->type != CRUX_FLOAT32) {
        crux_tensor *same = shard_settled(leaf->gradient);
        crux_tensor_destroy(&same);
        return;
    }
    struct shard_bucket *bucket = &buckets->of_axes[axes];
    if (!crux_reserve(&bucket->leaf, &bucket->room, bucket->count + 1, sizeof(struct shard_node *))) {
        shard_out_of_memory(mesh);
        return;
    }
    leaf->references++;
    bucket->leaf[bucket->count++] = leaf;
    bucket->elements += elements;
    if (bucket->elements >= BUCKET_ELEMENTS) flush(mesh, bucket, axes);
}

void shard_buckets_finish(crux_mesh *mesh, struct shard_buckets *buckets) {
    for (int axes = 0; axes < CRUX_LEN(buckets->of_axes); axes++) {
        flush(mesh, &buckets->of_axes[axes], (unsigned)axes);
        free(buckets->of_axes[axes].leaf);
    }
}
