/* SPDX-License-Identifier: BSD-3-Clause */
/* Which samples and points a batch has. They follow from the seed and the step alone, so nothing of them is kept in a
 * checkpoint, and no rank holds a list of all samples. */
#include "apps/shard/cli/engine.h"
#include "base/size.h"

#include <crux/random.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* Where a random permutation of [0, count) takes an index. A Feistel network permutes a square that holds them all, and
 * is applied again while the result lies outside (Black and Rogaway 2002). */
static int64_t permuted(uint64_t seed, uint64_t stream, int64_t count, int64_t index) {
    enum { ROUNDS = 8, LEAST_SIDE = 4 };
    const int64_t side = (int64_t)sqrt((double)count) + LEAST_SIDE;
    do {
        for (int round = 0; round < ROUNDS; round++) {
            const int64_t high = index / side, low = index % side;
            const double draw = crux_random_uniform(seed, stream, (uint64_t)(low * ROUNDS + round));
            index = low * side + (high + (int64_t)(draw * (double)side)) % side;
        }
    } while (index >= count);
    return index;
}

int64_t job_batch_sample(const struct job_batch *batch, int64_t index) {
    if (!batch->shuffled) return batch->first + index;
    return permuted(batch->seed, crux_random_stream("shard.shuffle") + (uint64_t)batch->epoch, batch->data->samples,
                    batch->first + index);
}

struct job_batch job_batch_in_order(const struct job_engine *engine, const struct job_data *data, int64_t first,
                                    int64_t size) {
    const int64_t left = data->samples - first;
    return (struct job_batch){
        .data = data, .first = first, .count = size < left ? size : left, .seed = engine->job->seed};
}

struct job_batch job_batch_of_step(const struct job_engine *engine, int64_t step) {
    const struct job *job = engine->job;
    const int64_t size = job_batch_size(job, engine->layout, &job->data, job->purpose);
    const int64_t batches = (job->data.samples + size - 1) / size;
    struct job_batch batch = job_batch_in_order(engine, &job->data, step % batches * size, size);
    batch.step = step;
    batch.epoch = step / batches;
    batch.training = !engine->layout->eval;
    batch.shuffled = job->purpose == JOB_TRAIN && job->train.shuffle;
    batch.kept = job->purpose == JOB_TRAIN ? job->train.subsample : 0;
    return batch;
}

void job_batch_clear(struct job_batch *batch) {
    for (int i = 0; i < JOB_MOST_INPUTS; i++) crux_tensor_destroy(&batch->input[i]);
    free(batch->point);
    batch->point = NULL;
}

/* ---- Subsamples ---- */

/* How many points the inputs with one domain dimension have. */
static int64_t count_points(const struct job_batch *batch, const struct job_engine *engine) {
    const struct job *job = engine->job;
    const char *first = NULL;
    int64_t points = 0;
    for (int i = 0; i < job->inputs; i++) {
        const crux_shard_input *input = crux_shard_model_input(job->model, i);
        const struct job_source *source = i == job->diffusion.x ? batch->data->like : batch->data->input[i];
        if (!source || input->domains != 1) continue;
        const int64_t length = job_array_of(source, job_batch_sample(batch, 0))->shape.length[input->domain[0]];
        if (first && length != points)
            crux_mesh_fail(engine->mesh, CRUX_ERR_INPUT,
                           "train.subsample draws the same points of all inputs, but '%s' has %" PRId64
                           " and '%s' has %" PRId64,
                           first, points, input->name, length);
        first = input->name;
        points = length;
    }
    if (!first)
        crux_mesh_fail(engine->mesh, CRUX_ERR_INPUT,
                       "train.subsample needs an input with just one domain dimension, and the model has none");
    return points;
}

static int ascending(const void *a, const void *b) {
    const int64_t x = *(const int64_t *)a, y = *(const int64_t *)b;
    return (x > y) - (x < y);
}

/* After the points comes how many of them each rank along the first domain axis owns. */
static void draw_points(struct job_batch *batch, const struct job_engine *engine) {
    const int ranks = engine->layout->mesh.size[JOB_DOMAIN_AXIS];
    batch->points = count_points(batch, engine);
    if (batch->points <= batch->kept) return;
    batch->point = crux_allocate(batch->kept + ranks, sizeof *batch->point);
    const crux_status status =
        crux_agree(crux_sequence_group(crux_mesh_sequence(engine->mesh)), batch->point ? CRUX_OK : CRUX_ERR_MEMORY);
    if (status != CRUX_OK || !batch->point) {
        crux_mesh_fail(engine->mesh, status, "%s", crux_error_message());
        return;
    }
    const uint64_t stream = crux_random_stream("shard.subsample") + (uint64_t)batch->step;
    for (int64_t k = 0; k < batch->kept; k++) batch->point[k] = permuted(batch->seed, stream, batch->points, k);
    qsort(batch->point, (size_t)batch->kept, sizeof *batch->point, ascending);
    int64_t end = 0, k = 0;
    for (int rank = 0; rank < ranks; rank++) {
        end += job_shard_length(engine->layout, JOB_DOMAIN_AXIS, rank, batch->points);
        for (; k < batch->kept && batch->point[k] < end; k++) batch->point[batch->kept + rank]++;
    }
}

/* ---- Inputs ---- */

struct job_reading job_input_reading(const struct job_engine *engine, const struct job_batch *batch,
                                     const struct job_source *source, int index) {
    const crux_shard_input *input = crux_shard_model_input(engine->job->model, index);
    struct job_reading reading = {.source = source,
                                  .shape = job_batch_shape(source, job_batch_sample(batch, 0), batch->count)};
    reading.placement = job_placement(engine->layout, input, &reading.shape);
    reading.classes = crux_shard_model_classes(engine->job->model, NULL, index);
    if (reading.classes > 0) reading.values = JOB_LABELS;
    if (!batch->point || input->domains != 1) return reading;
    const int d = reading.subsampled = input->domain[0];
    reading.shape.length[d] = batch->kept;
    reading.placement.lengths[d] = batch->point + batch->kept;
    return reading;
}

void job_batch_load(struct job_batch *batch, const struct job_engine *engine, bool watched) {
    if (batch->kept > 0) draw_points(batch, engine);
    for (int i = 0; i < engine->job->inputs; i++) {
        const struct job_source *source = batch->data->input[i];
        if (!source) continue;
        const struct job_reading reading = job_input_reading(engine, batch, source, i);
        JOB_OWNED values = job_read_tensor(engine, batch, &reading);
        batch->input[i] = watched && source->floating ? crux_tensor_leaf(values, true) : crux_tensor_hold(values);
    }
}
